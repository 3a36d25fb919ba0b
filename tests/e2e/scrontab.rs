//! The scrontab command. tests/sim/crontabs.rs has what takes time.

use harness::{Cluster, have_root};

const CRONTAB: &str = "\
WORD=hello
#SCRON -J first --mem=100
#SCRON -D @ROOT@/work -o out
@yearly echo $WORD $USER ${LEAK:-clean} $SLURM_JOB_NAME
0 0 1 1 * /bin/true now
";

#[test]
fn a_crontab_is_installed_run_listed_edited_and_removed() {
    let mut cluster = Cluster::builder().layout("tiny").start();
    cluster.write("work/tab", CRONTAB);
    cluster.sh("scrontab tab").refused("scrontab is disabled on this cluster");
    cluster.add_conf("ScronParameters=enable,explicit_scancel");
    cluster.restart_controller();
    cluster.sh("scrontab -l").refused("no crontab for");

    cluster.out(r"(printf '\357\273\277'; sed 's/$/\r/' tab) | LEAK=leaked scrontab -");
    cluster.restart_controller();
    cluster.sh("scrontab </dev/null").refused("The input is empty");
    cluster.out("scrontab -l | cmp - tab");
    assert_eq!(cluster.out("squeue -h -S i -o '%j %r'"), "first BeginTime\n/bin/true BeginTime");
    assert!(cluster.out("scontrol show job 2").contains("CronJob=Yes CrontabSpec=\"0 0 1 1 *\""));

    cluster.out("scontrol update JobId=1 StartTime=now");
    cluster.await_out("field 1 Restarts Reason | xargs", "Restarts=1 Reason=BeginTime");
    assert_eq!(cluster.out("tail -n 1 out"), cluster.out("echo hello $(id -un) clean first"));

    cluster.sh("scancel 1").refused("--cron");
    cluster.out("scancel --cron 1");
    assert_eq!(cluster.out("scrontab -l | grep -n '^#DISABLED: ' | cut -d: -f1 | xargs"), "2 3 4");

    let edit = |script: &str| cluster.sh(&format!("TMPDIR=$PWD VISUAL= EDITOR=\"sed -i '{script}'\" scrontab -e"));
    edit("s/^0 0/0 24/").refused("on line 5 of the crontab");
    edit("s/^WORD.*/#SCRON -p none/").refused("Invalid partition name");
    assert_eq!(cluster.out("cat scrontab-* | grep -c '0 24\\|-p none'; squeue -h -o %i"), "2\n2");
    edit("s/^#DISABLED: //").success();
    assert_eq!(cluster.out("squeue -h -S i -o %i | xargs"), "3 4");

    if have_root() {
        for words in ["-l", "-r", "tab"] {
            cluster.sh_as("nobody", &format!("scrontab -u root {words}")).refused("Access/permission denied");
        }
        assert_eq!(
            cluster.out("scrontab -u nobody tab; squeue -h -u nobody -o %i | wc -l; scrontab -u nobody -r"),
            "2"
        );
    }
    assert_eq!(cluster.out("scrontab -r; squeue -h | wc -l"), "0");
}
