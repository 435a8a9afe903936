<View>
  <Image name="image" value="$image"/>
  <Choices name="choice" toName="image" choice="single">
    <Choice value="replace me with your classes"/>
  </Choices>
</View>
