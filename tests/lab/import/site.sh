# Makes a small site under Slurm, for import_check.py: first `past`, and then `present`.

# as USER COMMAND...: with only the variables that Slurm's commands need.
as() {
    env -i PATH="$LAB_ROOT/bin:/usr/bin:/bin" SLURM_CONF="$SLURM_CONF" LD_LIBRARY_PATH="$LD_LIBRARY_PATH" \
        setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${@:2}"
}
submit_as() { as "$1" sbatch --parsable "${@:2}"; }
has_usage() { [ "$(sshare -nP -A speech -o RawUsage | head -1)" -gt 0 ]; }
knows() { scontrol show assoc_mgr flags=assoc | grep -q "$1"; }
is_idle() { [ -z "$(squeue -h)" ]; }

past() {
    sacctmgr -i add qos low Priority=1 PreemptMode=requeue PreemptExemptTime=00:05:00 MaxTRES=mem=1536M
    sacctmgr -i add qos high Priority=100 MaxWall=1-00:00:00 MaxTRESPU=gres/gpu=4 GraceTime=30 Flags=DenyOnLimit \
        UsageFactor=2 GrpTRESMins=cpu=100000 Description='for deadlines'
    sacctmgr -i modify qos high set Preempt=low
    sacctmgr -i add account science Fairshare=10
    sacctmgr -i add account vision Parent=science GrpTRES=gres/gpu=6 QOS=normal,high,low
    sacctmgr -i add account speech Parent=science Fairshare=3 MaxJobs=20
    sacctmgr -i add user daemon Account=vision,speech DefaultAccount=vision
    sacctmgr -i add coordinator Account=speech Names=daemon
    sacctmgr -i add user bin Account=speech
    sacctmgr -i add user sys Account=speech Partition=billed
    await knows Partition=billed

    cat >job.sh <<'END'
#!/bin/bash
#SBATCH -J train --gres=gpu:1 -t 10 --open-mode=append
srun -n1 sleep "${PAUSE:-0}"
echo "$(id -un) $# $* X=$X cpus=$SLURM_CPUS_PER_TASK umask=$(umask)"
END
    scontrol update NodeName=g3 State=DOWN Reason='new cable'
    as daemon env PAUSE=6 sbatch -q high --mem=3000 --acctg-freq=task=1 job.sh
    submit_as daemon -A speech -J 'a|b' --comment=$'two\nlines' -p billed -G2 --wrap 'sleep 4; srun false'
    submit_as sys -p billed -G1 --wrap 'sleep 2'
    submit_as bin -a 1-3 -c2 --wrap 'sleep 3'
    submit_as bin -n1 : -n2 -p billed --wrap 'sleep 2'
    scancel "$(submit_as bin -H -a 1-5%2 --wrap true)"
    as daemon srun -N2 sleep 2
    job=$(submit_as daemon -J again --wrap '[ -n "$SLURM_RESTART_COUNT" ] || sleep 100')
    await_state "$job" RUNNING
    sleep 2
    scontrol requeue "$job"
    await_state "$job" PENDING
    # Otherwise slurmdbd may hear of the second attempt only at its end, and keep a blank record.
    sleep 6
    await scontrol update JobId="$job" StartTime=now
    scontrol update NodeName=g3 State=RESUME
    await is_idle
    await has_usage
}

present() {
    # One task of this array has run, and the rest wait.
    part=$(submit_as bin -H -J part -a 1-4%1 -o 'part %a.txt' --wrap 'echo $SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT')
    scontrol release "${part}_1"
    await_end "${part}_1"
    scontrol update PartitionName=gpu State=DOWN
    scontrol update PartitionName=billed State=DOWN
    scontrol release "${part}_[2-4]"

    first=$(umask 027 && as daemon env X=7 sbatch --parsable --mail-type=END,FAIL --nice=5 --signal=B:USR1@30 -o 'train %j.txt' \
        --comment 'two words' --mem=1536 -N1-2 -n2 -c2 --no-requeue -x g2 job.sh data)
    scontrol update JobId="$first" TimeLimit=20
    submit_as daemon -J after -d "afterok:$first:$part" --gpus-per-node=a100:2 --mem-per-gpu=100 --cpus-per-gpu=2 \
        -o after.txt --wrap 'echo "$SLURM_GPUS_ON_NODE GPUs"'
    submit_as bin -J pair -o pair.txt -n1 : -n2 -p billed --wrap 'echo $SLURM_HET_SIZE components'
    submit_as bin -J later -a 0-9:2%2 -b 2090-01-01 --exclusive --wrap true
    submit_as daemon -H -J own-hold -q low -G2 --ntasks-per-gpu=2 --wrap true
    scontrol hold "$(submit_as bin -J admin-hold -w g1 -t 5 --time-min=2 --wrap true)"

    scontrol create reservation Reservation=maint StartTime=2090-01-01 Duration=120 Nodes=ALL Users=root Flags=MAINT,IGNORE_JOBS
    scontrol create reservation Reservation=cores StartTime=2090-02-01 Duration=60 Nodes=g1 CoreCnt=2 Users=bin,daemon
    scontrol create reservation Reservation=course StartTime=2090-03-01T09:00 Duration=60 Nodes=g2 Accounts=speech Flags=WEEKLY
    scontrol update NodeName=g3 State=DRAIN Reason='fan 2 | rattles'
}
