# What must be the same in Slurm and, after an import, in Trestle. The history lies in one day.
export TZ=UTC
day=(start=2024-03-04 end=2024-03-05)

# Trestle spells out the delimiter and line breaks in users' text.
jobs_of_the_day() { sacct -aDnP -S 2024-03-04 -E 2024-03-05 -s CA,CD,F,RQ "$@" | sed 's/\\x7c/|/g; s/\\n/\n/g' | sort; }

echo == sacct
jobs_of_the_day -X -o JobID,JobIDRaw,JobName,User,UID,Group,Account,QOS,Partition,Submit,Eligible,End,Elapsed,State
jobs_of_the_day -X -o JobID,ExitCode,DerivedExitCode,NodeList,ReqTRES,AllocTRES,CPUTimeRAW,Priority,WorkDir,Comment
jobs_of_the_day -o JobID,JobName,State,ExitCode,Elapsed,NTasks,NodeList,AllocTRES,MaxRSS,MaxRSSNode,MaxVMSize,AveRSS,SubmitLine |
    grep '^[0-9_+]*\.'
echo == sreport
sreport -nP -t seconds -T cpu,gres/gpu,billing cluster AccountUtilizationByUser "${day[@]}" format=Account,Login,TRESName,Used
sreport -nP -t seconds -T cpu,gres/gpu cluster Utilization "${day[@]}" format=TRESName,Allocated,Down,Reported
sreport -nP -t seconds user TopUsage "${day[@]}" format=Login,Account,Used
echo == sshare
sshare -anP -o Account,User,Partition,RawShares,NormShares,RawUsage,EffectvUsage,FairShare,LevelFS,GrpTRESRaw |
    sed 's#,gres/gpumem=0,gres/gpuutil=0##' | sort
echo == sacctmgr
sacctmgr -nP show association format=Account,User,Partition,ParentName,Share,GrpTRES,MaxJobs,QOS | sort
sacctmgr -nP show qos format=Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageFactor,GrpTRESMins,MaxTRES,MaxWall,MaxTRESPU,Description | sort
sacctmgr -nP show user withcoord format=User,DefaultAccount,AdminLevel,Coordinators | sort
echo == squeue
squeue -hr -t PD -o '%i|%j|%u|%g|%a|%q|%P|%l|%y|%V|%E|%n|%x|%k|%Z' | sed 's/_\*(/(/' | sort
echo == scontrol
scontrol show reservation | grep -oE '(ReservationName|StartTime|EndTime|Nodes|CoreCnt|Users|Accounts)=\S+' | xargs -n7 | sort
sinfo -hR -o '%N %u %H %E'
