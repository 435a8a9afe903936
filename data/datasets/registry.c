#include "data/datasets/registry.h"

#include "data/datasets/readers.h"
#include "data/image/preprocessing.h"

static constexpr char CIFAR100_CLASSES[] =
    "apple aquarium_fish baby bear beaver bed bee beetle bicycle bottle bowl boy bridge bus "
    "butterfly camel can castle caterpillar cattle chair chimpanzee clock cloud cockroach couch "
    "crab crocodile cup dinosaur dolphin elephant flatfish forest fox girl hamster house kangaroo "
    "keyboard lamp lawn_mower leopard lion lizard lobster man maple_tree motorcycle mountain mouse "
    "mushroom oak_tree orange orchid otter palm_tree pear pickup_truck pine_tree plain plate poppy "
    "porcupine possum rabbit raccoon ray road rocket rose sea seal shark shrew skunk skyscraper "
    "snail snake spider squirrel streetcar sunflower sweet_pepper table tank telephone television "
    "tiger tractor train trout tulip turtle wardrobe whale willow_tree wolf woman worm";

// The WordNet ids of Van Gansbeke et al., 2020.
static constexpr char IMAGENET50_CLASSES[] =
    "n01601694 n01669191 n01755581 n01770393 n01855672 n02018207 n02058221 n02096177 n02097130 "
    "n02099267 n02100877 n02104365 n02106030 n02114855 n02125311 n02133161 n02484975 n02489166 "
    "n02747177 n02906734 n03124170 n03272010 n03337140 n03483316 n03498962 n03710721 n03717622 "
    "n03733281 n03759954 n03775071 n03814639 n03837869 n03838899 n03854065 n03954731 n03983396 "
    "n04026417 n04200800 n04209239 n04311004 n04380533 n04428191 n04443257 n04509417 n04525305 "
    "n04554684 n04606251 n07583066 n07711569 n07753592";

const DatasetKind DATASET_KINDS[] = {
    {
        .name = "cifar10",
        .summary = "50,000 + 10,000 color images of 32 px, in 10 classes",
        .shape = {.train_count = 50000,
                  .test_count = 10000,
                  .class_count = 10,
                  .image_size = 32,
                  .channel_count = 3},
        .directory = "cifar-10-batches-bin",
        .python_directory = "cifar-10-batches-py",
        .read = cifar10_read_dataset,
        .class_names = "airplane automobile bird cat deer dog frog horse ship truck",
        .allow_horizontal_flip = true,
        .mean = {0.4914F, 0.4822F, 0.4465F},
        .stddev = {0.2470F, 0.2435F, 0.2616F},
        .default_embedding = "simclr",
        .published_files =
            {
                {.size_bytes = 30730000, .sha1 = "aadd24acce27caa71bf4b10992e9e7b2d74c2540"},
                {.size_bytes = 30730000, .sha1 = "c0ba65cce70568cd57b4e03e9ac8d2a5367c1795"},
                {.size_bytes = 30730000, .sha1 = "1dd00a74ab1d17a6e7d73e185b69dbf31242f295"},
                {.size_bytes = 30730000, .sha1 = "aab85764eb3584312d3c7f65fd2fd016e36a258e"},
                {.size_bytes = 30730000, .sha1 = "26e2849e66a845b7f1e4614ae70f4889ae604628"},
                {.size_bytes = 30730000, .sha1 = "67eb016db431130d61cd03c7ad570b013799c88c"},
            },
        .download_source =
            {
                .base_url = "https://www.cs.toronto.edu/~kriz",
                .files = {{.name = "cifar-10-binary.tar.gz",
                           .md5 = "c32a1d4ab5d03f1284b67883e8d87530"}},
            },
    },
    {
        .name = "cifar100",
        .summary = "50,000 + 10,000 color images of 32 px, in 100 classes",
        .shape = {.train_count = 50000,
                  .test_count = 10000,
                  .class_count = 100,
                  .image_size = 32,
                  .channel_count = 3},
        .directory = "cifar-100-binary",
        .python_directory = "cifar-100-python",
        .read = cifar100_read_dataset,
        .class_names = CIFAR100_CLASSES,
        .allow_horizontal_flip = true,
        .mean = {0.5071F, 0.4865F, 0.4409F},
        .stddev = {0.2673F, 0.2564F, 0.2762F},
        .default_embedding = "simclr",
        .published_files =
            {
                {.size_bytes = 153700000, .sha1 = "e207cd2e05b73b1393c74c7f5e7bea451d63e08e"},
                {.size_bytes = 30740000, .sha1 = "8fb6623e830365ff53cf14adec797474f5478006"},
            },
        .download_source =
            {
                .base_url = "https://www.cs.toronto.edu/~kriz",
                .files = {{.name = "cifar-100-binary.tar.gz",
                           .md5 = "03b5dce01913d631647c71ecec9e9cb8"}},
            },
    },
    {
        .name = "mnist",
        .summary = "60,000 + 10,000 grayscale digits of 28 px",
        .shape = {.train_count = 60000,
                  .test_count = 10000,
                  .class_count = 10,
                  .image_size = 28,
                  .channel_count = 1},
        .directory = "mnist",
        .read = idx_read_dataset,
        .class_names = "0 1 2 3 4 5 6 7 8 9",
        .mean = {0.1307F},
        .stddev = {0.3081F},
        .default_embedding = "gradients",
        .published_files =
            {
                {.size_bytes = 47040016, .sha1 = "c3557c10f29b266e19b3eeee1553c85e0ef4a8ea"},
                {.size_bytes = 60008, .sha1 = "adbf52269f5d842899f287c269e2883e40b4f6e2"},
                {.size_bytes = 7840016, .sha1 = "65e11ec1fd220343092a5070b58418b5c2644e26"},
                {.size_bytes = 10008, .sha1 = "a6d52cc628797e845885543326e9f10abb8a6f89"},
            },
        // The copy that torchvision tries first, before the authors' own site.
        .download_source =
            {
                .base_url = "https://ossci-datasets.s3.amazonaws.com/mnist",
                .files = {{.name = "train-images-idx3-ubyte.gz",
                           .md5 = "f68b3c2dcbeaaa9fbdd348bbdeb94873"},
                          {.name = "train-labels-idx1-ubyte.gz",
                           .md5 = "d53e105ee54ea40749a09fcbcd1e9432"},
                          {.name = "t10k-images-idx3-ubyte.gz",
                           .md5 = "9fb629c4189551a2d022fa330f9573f3"},
                          {.name = "t10k-labels-idx1-ubyte.gz",
                           .md5 = "ec29112dd5afa0611ce80d1b7f02629c"}},
            },
    },
    {
        .name = "fashion-mnist",
        .summary = "60,000 + 10,000 grayscale garments of 28 px, in 10 classes",
        .shape = {.train_count = 60000,
                  .test_count = 10000,
                  .class_count = 10,
                  .image_size = 28,
                  .channel_count = 1},
        .directory = "fashion-mnist",
        .read = idx_read_dataset,
        .class_names = "t-shirt trouser pullover dress coat sandal shirt sneaker bag ankle-boot",
        .allow_horizontal_flip = true,
        .mean = {0.2860F},
        .stddev = {0.3530F},
        .default_embedding = "gradients",
        .published_files =
            {
                {.size_bytes = 47040016, .sha1 = "b9bd999c0106c9b8b4b0cefce58c9a6060f27095"},
                {.size_bytes = 60008, .sha1 = "4bccf37222e01638381eaa326bf730337a597267"},
                {.size_bytes = 7840016, .sha1 = "880056926db704f9f713097915f99da346f5b1d1"},
                {.size_bytes = 10008, .sha1 = "958122e8b4b97fd4e71eca2d08ef754ed77c3ad9"},
            },
        .download_source =
            {
                .base_url = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
                .files = {{.name = "train-images-idx3-ubyte.gz",
                           .md5 = "8d4fb7e6c68d591d4c3dfef9ec88bf0d"},
                          {.name = "train-labels-idx1-ubyte.gz",
                           .md5 = "25c81989df183df01b3e8a0aad5dffbe"},
                          {.name = "t10k-images-idx3-ubyte.gz",
                           .md5 = "bef4ecab320f06d8554ea6380940ec79"},
                          {.name = "t10k-labels-idx1-ubyte.gz",
                           .md5 = "bb300cfdad3c16e7a12a480ee83cd310"}},
            },
    },
    {
        .name = "imagenet50",
        .summary = "50 classes of your own ImageNet, from its train/ and val/ class directories",
        // ImageNet has up to 1,300 training images of a class.
        .shape = {.train_count = 65000,
                  .test_count = 2500,
                  .class_count = 50,
                  .image_size = 420,
                  .channel_count = 3},
        .directory = "imagenet",
        .read = imagenet_read_subset,
        .class_names = IMAGENET50_CLASSES,
        .is_file_backed = true,
        .allow_horizontal_flip = true,
        .mean = IMAGENET_MEAN,
        .stddev = IMAGENET_STDDEV,
        .default_embedding = "vit",
        .default_vit_model = "timm/vit_small_patch16_224.dino", // the paper's
    },
    {
        .name = "tiny-imagenet",
        .summary = "100,000 + 10,000 color images of 64 px, in 200 classes",
        .shape = {.train_count = 100000,
                  .test_count = 10000,
                  .class_count = 200,
                  .image_size = 64,
                  .channel_count = 3},
        .directory = "tiny-imagenet-200",
        .read = tiny_imagenet_read_dataset,
        .is_file_backed = true,
        .allow_horizontal_flip = true,
        .mean = IMAGENET_MEAN,
        .stddev = IMAGENET_STDDEV,
        .default_embedding = "simclr",
        .download_source =
            {
                .base_url = "http://cs231n.stanford.edu",
                .files = {{.name = "tiny-imagenet-200.zip",
                           .md5 = "90528d7ca1a48142e341f4ef8d21d0de"}},
            },
    },
};
const int DATASET_KIND_COUNT = COUNT_OF(DATASET_KINDS);

const DatasetKind DIRECTORY_KIND = {
    .name = "folder", // store keys hash it
    .summary = "an image directory",
    .is_file_backed = true,
    .is_user_directory = true,
    // A flip may change the class of a user's image, as it does for letters and signs.
    .allow_horizontal_flip = false,
    .mean = IMAGENET_MEAN,
    .stddev = IMAGENET_STDDEV,
    .default_embedding = "vit",
};

const DatasetKind *dataset_find_kind(const char *name) {
    for (int index = 0; index < DATASET_KIND_COUNT; index++) {
        if (string_equals(DATASET_KINDS[index].name, name)) {
            return &DATASET_KINDS[index];
        }
    }
    return nullptr;
}

Dataset *dataset_open_directory(const char *path, DirectoryLayout layout, Error *error) {
    OWNED(Dataset) *dataset = dataset_create_empty(&DIRECTORY_KIND);
    if (!directory_read_dataset(dataset, path, layout, error)) {
        return nullptr;
    }
    return TAKE(dataset);
}
