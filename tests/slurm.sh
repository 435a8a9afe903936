#!/usr/bin/env bash
# Runs experiments on a private Slurm on 127.0.0.1: with a task that is requeued from outside, with
# one that reaches its time limit, and with a submission that is refused part-way. Needs root.
# $ALBA names a program that is already built.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh build demo slurm
[ -n "${ALBA:-}" ] || tools/build.sh
alba=${ALBA:-$PWD/build/alba}
cd "$(mktemp -d)"
export SLURM_CONF=$PWD/slurm.conf ALBA_CACHE=$PWD/cache ALBA_DATA=/usr/share/datasets
trap 'scancel --user=root; kill $(jobs -p); wait; rm -rf "$PWD"' EXIT

cat >slurm.conf <<END
ClusterName=alba
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
MaxArraySize=7
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
SlurmdParameters=config_overrides
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES
END
mkdir state spool
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D -N node >slurmd.log 2>&1 &

cat >config.json <<END
{"dataset": {"name": "fashion-mnist", "size": 200, "test_size": 100}, "seeds": 2,
 "learner": {"epochs": 4, "batch": 20}, "embedding": {"method": "simclr", "model": "simclr.safetensors"},
 "strategies": ["random", "margin", "typiclust"], "budgets": {"initial": 20, "query": 20}}
END
"$alba" pretrain --dataset fashion-mnist --out simclr.safetensors --quiet --set dataset.size=32 \
  --set embedding.recipe=short --set embedding.epochs=1 --set embedding.monitor=0
ALBA_CACHE=$PWD/single-cache "$alba" run config.json --out single --threads 1 >/dev/null 2>single.log

wait_for() {
  for _ in $(seq 3000); do
    if "$@"; then return; fi
    sleep 0.1
  done
  tail ./*.log spread*/slurm/*.log >&2
  echo "Gave up on: $*" >&2
  exit 1
}
node_is_idle() { [ "$(sinfo -h -o %t 2>/dev/null)" = idle ]; }
cell_is_running() { task=$(squeue -h -t R -n alba-cells -o %i | tail -1) && [ -n "$task" ]; }
task_is_pending() { [ "$(squeue -h -j "$task" -o %t)" = PD ]; }
queue_is_empty() { [ -z "$(squeue -h)" ]; }
# Slurm would hold a requeued task for two minutes.
release_task() {
  wait_for task_is_pending
  scontrol update JobId="$task" StartTime=now
}

out="spread 100%'s"
wait_for node_is_idle
"$alba" run config.json --out "$out" --slurm --threads 1 --sbatch=--comment=passed-on
[ "$(squeue -h -o %k | sort -u)" = passed-on ]
wait_for cell_is_running
scontrol requeue "$task"
release_task
wait_for queue_is_empty

cmp single/results.csv "$out/results.csv"
grep -q 'DUE TO JOB REQUEUE' "$out"/slurm/cells-*.log
for work in 'ResNet-18 on 20 labels' 'embedding [0-9]* images'; do
  once=$(grep -c "$work" single.log)
  echo "$work: $once times in one process"
  [ "$(cat "$out"/slurm/*.log | grep -c "$work")" = "$once" ]
done
echo "Task $task was requeued; the results are equal, and no shared work was repeated"

# In the last task of the array, the strategy outlasts the time limit of the first two attempts.
cat >strategy.sh <<'END'
#!/bin/sh
if [ "${SLURM_JOB_NAME:-}" = alba-cells ]; then
  echo "$SLURM_ARRAY_TASK_ID ${SLURM_RESTART_COUNT:-0} $ALBA_CACHE" >>attempts.txt
  if [ "$SLURM_ARRAY_TASK_ID" = 1 ] && [ "${SLURM_RESTART_COUNT:-0}" -lt 2 ]; then
    touch "$ALBA_CACHE/checkpoint"
    sleep 600
  fi
fi
echo 0
END
chmod +x strategy.sh
cat >slow.json <<END
{"dataset": {"name": "fashion-mnist", "size": 200, "test_size": 100}, "seeds": 2, "learner": "linear",
 "embedding": "pixels", "strategies": [{"name": "external", "command": ["./strategy.sh"]}],
 "budgets": {"initial": 0, "query": 1}}
END
"$alba" run slow.json --out slow-single --threads 1 --quiet >/dev/null
task=$("$alba" run slow.json --out slow --slurm --threads 1 --json --sbatch=--time=1 --sbatch=--export=NONE |
  sed 's/.*"name":"cells","id":\([0-9]*\).*/\1_1/')
for restart_count in 0 1; do
  wait_for grep -qs "^1 $restart_count " attempts.txt
  release_task
done
wait_for queue_is_empty
cmp slow-single/results.csv slow/results.csv
printf '%s\n' {"0 0","1 0","1 1","1 2"}" $ALBA_CACHE" | cmp - <(sort -u attempts.txt)
echo "Task $task requeued itself twice at its time limit, and had the cache under --export=NONE"

# Only the last stage has more tasks than MaxArraySize. The hold keeps the others from finishing.
if "$alba" run config.json --out refused --set seeds=4 --slurm --sbatch=--hold 2>refused.log; then
  echo "The submission was not refused" >&2
  exit 1
fi
grep -q 'cancelled the jobs' refused.log
queue_is_empty
echo "A refused submission cancelled its earlier jobs"
