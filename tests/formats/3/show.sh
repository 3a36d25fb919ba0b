#!/bin/bash
# Prints what the state holds, leaving out all that changes with the date.
set -e
squeue -hr -S i -o '%i|%j|%T|%u|%a|%q|%P|%N|%C|%m|%b|%l|%E|%k|%v|%W|%y|%Z|%V'
squeue -hs -o '%i|%j|%N|%S'
scontrol -d show job 4 | grep -E 'CPU_IDs|StdOut|Restarts'
scontrol write batch_script "$(squeue -h -n dependent -o %i)" -
sinfo -hN -p main -o '%N|%C|%G|%w|%E'
sinfo -h -p short -o '%R|%l|%N'
scontrol show reservation | grep -oE '(ReservationName|Nodes|Users|StartTime)=[^ ]*'
sacctmgr -nP show association format=account,user,fairshare,maxjobs,grptres,qos
sacctmgr -nP show qos format=name,priority,maxtresperuser
sacct -S 2000-01-01 -E 2099-01-01 -anP -j 1,2,3 -o jobid,jobname,user,account,state,exitcode,submit,start,end,alloctres,nodelist,comment,totalcpu,maxrss
sacct -S 2000-01-01 -E 2099-01-01 -j 1 --batch-script
sacct -S 2000-01-01 -E 2099-01-01 -j 1 --env-vars
scrontab -l
squeue -h -n chat -o %i | sort | xargs -n1 scontrol show job | grep -oE '(Service|Ready)=[^ ]*'
