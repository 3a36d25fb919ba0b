//! What one user's jobs cannot do to another's, or get root to do on a node.

use std::net::TcpStream;
use std::time::Instant;

use harness::{Cluster, PATIENCE, have_program, have_root};
use proto::stream::{FromStep, ToStep, preface};
use proto::transport::{Channel, Key};
use proto::{JobKey, StepId, StepKey};

#[test]
fn a_user_can_neither_join_anothers_step_nor_read_its_script_or_environment() {
    if !have_root() {
        return;
    }
    let cluster =
        Cluster::builder().layout("tiny").conf("AccountingStoreFlags=job_script,job_env").accounting().start();
    let script = "#!/bin/sh\n# words in the script\nsrun sh -c 'echo $TOKEN; touch up; sleep 300'\n";
    cluster.write("work/job", script);
    let submit = "umask 077; submit <job; await test -e up";
    let job = cluster.sh_as("daemon", &format!("export TOKEN='words in the environment'; {submit}")).success();
    cluster.out("rm job");
    let as_nobody = |script: &str| cluster.sh_as("nobody", script);
    for command in [
        format!("sattach {job}.0"),
        format!("sattach --layout {job}.0"),
        format!("sbcast -j {job} /etc/passwd planted"),
        format!("scancel -s USR1 {job}.0"),
        format!("scontrol notify {job} hello"),
        format!("scontrol write batch_script {job} -"),
        format!("sacct -j {job} --batch-script"),
        format!("sacct -j {job} --env-vars"),
    ] {
        let said = as_nobody(&command);
        assert!(said.status != 0 && said.stderr.contains("Access/permission denied"), "{command}: {said:#?}");
    }
    let listings = "squeue -o %all; squeue -s -O all; squeue --json; scontrol -dd show job; scontrol show step
                    sacct -a -o all; sacct -a --json";
    assert!(!as_nobody(listings).success().contains("words in the"));

    // The files do hold those words, and none that does is open to others.
    let search = "cd $LAB_ROOT; grep -rlas 'words in the' log spool state work | cut -d/ -f1 | uniq | xargs";
    assert_eq!(cluster.out(search), "spool state work");
    assert_eq!(
        as_nobody(&format!("{search}; cat spool/n1/job0000{job}/* spool/n1/job0000{job}/slurm_script")).stdout,
        "\n"
    );

    // Without the step's secret, the node's port leads nowhere; nor will the cluster's key do in its place.
    let config = conf::Config::load_from(&cluster.path("etc/slurm.conf")).unwrap();
    let step = StepKey { job: JobKey { job: job.parse().unwrap(), attempt: 0 }, step: StepId::Number(0) };
    for secret in [Vec::new(), std::fs::read(cluster.path("etc/slurm.key")).unwrap()] {
        let socket = TcpStream::connect(("127.0.0.1", config.nodes[0].port)).unwrap();
        let mut channel = Channel::dial(socket, &Key::from_secret(&secret), &preface(step)).unwrap();
        channel.queue(&ToStep::Attach).unwrap();
        channel.queue(&ToStep::Signal(libc::SIGKILL)).unwrap();
        let answer = channel.receive::<FromStep>(Some(Instant::now() + PATIENCE));
        assert!(matches!(answer, Err(proto::transport::Error::Authentication(_))), "{answer:?}");
    }
    assert!(cluster.sh_as("daemon", &format!("sattach --layout {job}.0")).success().contains("1 tasks"));
}

#[test]
fn a_link_to_roots_files_gains_a_user_nothing() {
    if !have_root() {
        return;
    }
    let cluster = Cluster::start("tiny");
    cluster.out("mkdir -m 700 closed; echo private >closed/file; printf '#!/bin/sh\\necho private' >closed/run; chmod +x closed/run");
    let listing = "ls -lR --full-time closed; cat closed/file";
    let before = cluster.out(listing);
    let script = "mkdir own; cd own; ln -s ../closed ../closed/file ../closed/run .; ln -s ../closed/new fresh
        for option in '-o file' '-e file' '-o fresh' '-o closed/deep/new' '-i file' '-D closed -o out'; do
            sbatch -QW -o out $option --wrap 'cat; cat file'
        done
        for option in '-o file' '-o closed/%t' '-l -o closed/%N' '-i closed/%t' '-D closed' --task-prolog=./run \
            --task-epilog=./run --bcast=closed/copy; do
            srun $option cat file
        done
        ln -s ../closed/file 0.in; srun -i %t.in cat; srun ./run; TMPDIR=$PWD/closed/tmp srun true
        salloc -Q sh -c 'sbcast -f /etc/passwd closed/file; sbcast -f /etc/passwd file'
        cat out; srun id -un";
    let said = cluster.sh_as("nobody", script);
    assert!(said.success().ends_with("nobody") && !(said.stdout + &said.stderr).contains("private"));
    assert_eq!(cluster.out(listing), before);
    assert_eq!(cluster.out("find own ! -user nobody; sinfo -h -o %T | grep -c drain || true"), "0");
}

#[test]
fn a_users_variables_reach_nothing_that_runs_as_root() {
    if !have_root() || !have_program("cc") {
        return;
    }
    let hooks = ["Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld", "TaskProlog", "TaskEpilog", "MailProg"];
    let cluster = Cluster::builder()
        .layout("tiny")
        .conf(&hooks.map(|hook| format!("{hook}=@ROOT@/etc/hook")).join("\n"))
        .script("hook", "#!/bin/bash\nuname >/dev/null\necho ${SLURM_SCRIPT_CONTEXT:-mail} >>@ROOT@/work/hooks\n")
        .start();
    // Each of the three notes who ran it.
    cluster.write(
        "work/note.c",
        "#include <stdio.h>\n#include <unistd.h>\n__attribute__((constructor)) static void note(void) {
         FILE *log = fopen(\"@ROOT@/work/noted\", \"a\"); fprintf(log, \"library %d %d\\n\", getuid(), geteuid()); fclose(log); }",
    );
    cluster.write("work/path/uname", "#!/bin/bash\necho path $UID $EUID >>@ROOT@/work/noted\n");
    cluster.write("work/startup", "echo startup $UID $EUID >>@ROOT@/work/noted\n");
    cluster.out("cc -shared -fPIC -o note.so note.c; install -m 666 /dev/null noted; install -m 666 /dev/null hooks");
    let script = "set -e; export LD_PRELOAD=$PWD/note.so BASH_ENV=$PWD/startup PATH=$PWD/path:$PATH
                  sbatch -QW --mail-type=END --wrap 'srun uname'; srun uname";
    cluster.sh_as("nobody", script).success();
    cluster.await_out("sort -u hooks | wc -l; grep -c '^epilog_slurm' hooks", &format!("{}\n4", hooks.len()));
    assert_eq!(cluster.out("sort -u noted"), "library 65534 65534\npath 65534 65534\nstartup 65534 65534");
}

#[test]
fn users_text_is_harmless_in_accounting_steps_and_logs() {
    let cluster =
        Cluster::builder().layout("tiny").accounting().conf("AccountingStoreFlags=job_comment,job_extra").start();
    let text = r"$'a\nforged \e[2J\r\xc2\x9b'";
    let labels = format!("-J {text} --comment={text} --extra={text} --wckey={text}");
    cluster.sh(&format!("mkdir {text}; sbatch -W -D {text} {labels} -o /dev/null/{text} --wrap true"));
    cluster.out(&format!("salloc --no-shell {labels}; srun --jobid=2 -J {text} sh -c 'touch up; sleep 300' {text} &"));
    cluster.out("await test -e up");
    for command in [
        "sacct -o all",
        "sacct -P -o all",
        "sacct --json",
        "seff 1",
        "sstat -a -j 2 -o all",
        "squeue -s -O all",
        "scontrol show step",
        "trestle gpus",
        "cat ../log/*",
    ] {
        let printed = cluster.out(command);
        assert!(!printed.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "{command}: {printed:?}");
        assert!(!printed.contains("\nforged"), "{command}: {printed:?}");
    }
    assert!(cluster.out("sacct -nXP -j 1 -o JobName").starts_with(r"a\nforged"));
}
