//! The page's jobs and the past: arrays, attempts, logs, ended jobs, usage and waste.

use harness::{Cluster, have_program, have_root, wait_until};
use proto::JobState;
use proto::accounting::{GpuUse, JobRecord, Measured, StepRecord};
use serde_json::json;

use super::browser::{Browser, ENTER};
use super::{Visitor, http, tiny, token};
use crate::devices::rig::{Rig, node};

const MARKUP: &str = "<img src=x onerror=alert(1)>";
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// A browser on a cluster's page.
struct Page {
    browser: Browser,
    url: String,
}

impl Page {
    fn visit(&self, view: &str) -> &Browser {
        self.browser.open(&format!("{}/#/{view}", self.url));
        &self.browser
    }

    fn sign_in(&self, token: &str) {
        self.browser.open(&self.url);
        self.browser.await_text("#tabs", "Queue");
        self.activate("#account");
        self.browser.press(&format!("{token}{ENTER}"));
        self.browser.await_text("h1", "My jobs");
    }

    #[track_caller]
    fn activate(&self, selector: &str) {
        self.browser.await_count(selector, 1);
        self.browser.focus(selector);
        self.browser.press(ENTER);
    }

    #[track_caller]
    fn await_all(&self, selector: &str, expected: &[&str]) {
        wait_until(&format!("{expected:?} in {selector}"), || self.browser.texts(selector) == expected);
    }

    /// Each row's cells, joined by bars.
    fn rows(&self, section: &str) -> Vec<String> {
        let rows = format!("[...document.querySelectorAll('{section} tbody tr')]");
        let texts = format!("{rows}.map((row) => [...row.cells].map((cell) => cell.textContent).join('|'))");
        serde_json::from_value(self.browser.eval(&texts)).unwrap()
    }
}

#[test]
fn a_user_follows_jobs_to_their_ends_and_finds_them_later() {
    if !have_program("curl") || !have_program("chromedriver") {
        return;
    }
    let (table, url) = http();
    let mut rig = Rig::prepare(node("gpu:4", "AutoDetect=nvml", &table).accounting().conf("FirstJobId=1000"), 4);
    rig.set(0, &[("utilization", "80")]);
    let mut rig = rig.started();
    let page = Page { browser: Browser::start(), url };
    page.sign_in(&token(&rig, ""));

    a_log_is_followed_and_stays_text(&rig, &page);
    an_array_is_summed_up_by_state(&rig, &page);
    a_timeout_is_explained_as_why_explains_it(&rig, &page);
    each_attempt_and_restart_is_listed(&rig, &page);
    let ended = idle_gpus_are_traced_to_their_job(&rig, &page);
    plots_outlast_a_restart(&mut rig, &page, &ended);
    ended_jobs_are_found(&rig, &page);
    usage_is_sreports_tree(&rig, &page);
    page.visit("waste").await_text(".week", "ada");
    assert_eq!(page.rows(".week")[0], "ada|3||75 %|4|vision");
}

fn a_log_is_followed_and_stays_text(rig: &Rig, page: &Page) {
    let browser = &page.browser;
    let script = format!(
        r"printf '{MARKUP}\n\033]0;title\007\033[1mbold\r\033[0m\n10%%\r'; echo warned >&2
        until [ -e go ]; do sleep 0.1; done; printf '99%%\r\nlast\n'; until [ -e flood ]; do sleep 0.1; done; seq -f '%100g' 2000"
    );
    rig.write("work/talk", &format!("#!/bin/bash\n{script}"));
    let job = rig.out("submit -e errors talk");
    page.await_all(".log", &[&format!("{MARKUP}\nbold\n10%")]);
    browser.eval(
        "getSelection().setBaseAndExtent(...[1, 4].flatMap((at) => [document.querySelector('.log').firstChild, at]))",
    );
    rig.out("touch go");
    page.await_all(".log", &[&format!("{MARKUP}\nbold\n99%\nlast\n")]);
    assert_eq!(browser.eval("String(getSelection())"), "img");
    assert_eq!(browser.texts("main img"), [""; 0]);

    rig.out("touch flood");
    browser.await_text(".log", " 2000\n");
    browser.await_text(".log-note", "only its end is shown");
    page.activate(".files button:last-child");
    page.await_all(".log", &["warned\n"]);

    let later = rig.out("sbatch --parsable -W --wrap 'echo another' | head -1");
    page.activate(&format!("button[data-job='{later}']"));
    page.await_all(".log", &["another\n"]);
    page.visit(&format!("job/{job}")).await_text(".log", " 2000\n");
}

fn an_array_is_summed_up_by_state(rig: &Rig, page: &Page) {
    let script = "[ $SLURM_ARRAY_TASK_ID -lt 4 ] || exec sleep 300; exit $((SLURM_ARRAY_TASK_ID / 3 * 7))";
    let array = rig.out(&format!("submit -a 1-9%1 -J sweep --wrap '{script}'"));
    let browser = page.visit(&format!("job/{array}"));
    let states = ["5 ◷ Pending 5-9", "1 ▶ Running 4", "2 ✓ Completed 1-2", "1 ✕ Failed 3"];
    page.await_all(".task-states button", &states);
    browser.await_text(".ending", "1 task (3): exited with status 7.");
    page.activate(".task-states button:last-child");
    page.activate("tbody tr:only-child a");
    browser.await_text("h1", &format!("Job {array}_3 · sweep"));
    rig.end(&array);
    page.activate(".facts a");
    browser.await_text(".task-states", "6 – Cancelled 4-9");
}

fn a_timeout_is_explained_as_why_explains_it(rig: &Rig, page: &Page) {
    let job = rig.out("submit --hang-timeout=0:01 --wrap 'trap \"exit 0\" TERM; sleep 300 & wait'");
    let why = rig.out(&format!("await_end {job}; SLURM_TIME_FORMAT='%Y-%m-%dT%H:%M:%S %Z' trestle why {job}"));
    let before_the_log = why.lines().take_while(|line| !line.starts_with("The last lines"));
    let browser = page.visit(&format!("job/{job}"));
    page.await_all(".ending p", &before_the_log.collect::<Vec<_>>());
    browser.await_text(".ending", "has ended: TIMEOUT");
    assert!(!browser.texts("main")[0].contains("Exit"));
}

fn each_attempt_and_restart_is_listed(rig: &Rig, page: &Page) {
    let job = rig.hold("--requeue");
    let runs_again = format!("await test -s {job}.pid");
    rig.out(&format!("rm {job}.pid; scontrol requeue {job}; {runs_again}; rm {job}.pid"));
    rig.out("scontrol update NodeName=g1 State=DOWN Reason=smoke; scontrol update NodeName=g1 State=RESUME");
    rig.out(&runs_again);
    let browser = page.visit(&format!("job/{job}"));
    page.await_all(".attempts td:last-child", &["Was requeued on request", "Lost node g1", "–"]);
    browser.await_text(".restarts", "node g1 went down");
    for fact in ["Requeued2 times", "Restarts after faults1", "Goodput"] {
        browser.await_text(".facts div", fact);
    }
    rig.end(&job);
}

/// Gives the job, which has ended.
fn idle_gpus_are_traced_to_their_job(rig: &Rig, page: &Page) -> String {
    let job = rig.hold("-G2 -J half");
    let browser = page.visit("waste");
    let user = rig.out("id -un");
    wait_until("the idle GPU", || page.rows(".now").len() == 2);
    let rows = page.rows(".now");
    assert_eq!(rows[0], format!("{user}|1|1"));
    assert!(rows[1].starts_with(&format!("{job}|half|{user}|1 of 2|")), "{rows:?}");
    page.activate(".now a");
    browser.await_text(".card", "last 40 %");
    rig.end(&job);
    job
}

/// Also adds the jobs of earlier days.
fn plots_outlast_a_restart(rig: &mut Rig, page: &Page, ended: &str) {
    let running = rig.hold("-G1");
    let browser = page.visit(&format!("job/{running}"));
    browser.await_text(".card", "last 80 %");
    let url = page.url.clone();
    let first_sample =
        |rig: &Rig| Visitor::anonymous(rig, &url).get(&format!("/data/job/{running}"))["series"]["time"][0].take();
    let before = first_sample(rig);
    assert_eq!(browser.errors(), json!([]));

    rig.out("sacctmgr -i add account physics; sacctmgr -i add account vision,speech Parent=physics");
    browser.open("about:blank");
    rig.stop("slurmctld");
    add_earlier_jobs(rig);
    rig.start_controller();
    page.visit(&format!("job/{ended}")).await_text(".card", "last 40 %");
    assert_eq!(first_sample(rig), before);
    rig.end(&running);
}

fn add_earlier_jobs(cluster: &Cluster) {
    let now: i64 = cluster.out("date +%s").parse().unwrap();
    let job = |id: u32, name: &str, user: &str, account: &str, gpus: u64, days_ago: i64| {
        let start = now - days_ago * DAY - HOUR;
        JobRecord {
            id,
            name: name.into(),
            uid: 20_000 + u32::from(user == "ada"),
            user: user.into(),
            account: account.into(),
            state: JobState::Completed,
            submit: start,
            start: Some(start),
            end: Some(start + HOUR),
            nodes: "g1".into(),
            allocated: vec![("cpu".into(), 1.into()), ("gres/gpu".into(), gpus.into())],
            ..JobRecord::default()
        }
    };
    let busy = GpuUse { utilization: Some(90), seconds: HOUR.unsigned_abs(), ..GpuUse::default() };
    let step =
        StepRecord { measured: Some(Measured { gpus: vec![busy], ..Measured::default() }), ..StepRecord::default() };
    let mut jobs = vec![
        JobRecord { steps: vec![step], ..job(1, "Große-Übung", "ada", "vision", 4, 5) },
        JobRecord { state: JobState::Timeout, time_limit: Some(60), ..job(2, MARKUP, "bob", "speech", 2, 3) },
        job(3, "100%", "bob", "physics", 1, 2),
    ];
    jobs.extend([17, 18].map(|id| JobRecord { het_id: Some(17), ..job(id, "pair", "bob", "speech", 1, 20) }));
    jobs.extend((100..160).map(|id| job(id, "filler", "bob", "speech", 1, 20)));
    let mut connection = rusqlite::Connection::open(cluster.path("state/trestle.db")).unwrap();
    let transaction = connection.transaction().unwrap();
    for job in jobs {
        ctld::history::import(&transaction, job).unwrap();
    }
    transaction.commit().unwrap();
}

fn ended_jobs_are_found(rig: &Rig, page: &Page) {
    const IDS: &str = "tbody td:first-child";
    let browser = page.visit("ended");
    browser.await_count(IDS, 50);
    browser.press("/ÜB");
    page.await_all(IDS, &["1"]);
    let day = rig.out("date -d \"$(sacct -nXP -j 2 -o End)\" +%F");
    let searches = [("job=3", "3"), ("user=ada", "1"), ("name=%25", "3"), (&format!("from={day}&to={day}"), "2")];
    for (search, id) in searches {
        page.visit(&format!("ended?{search}"));
        page.await_all(IDS, &[id]);
    }
    browser.await_text("td", "Reached the time limit of 1:00:00");
    page.activate("tbody a");
    browser.await_text("h1", MARKUP);
    browser.await_text(".ending", "It reached the time limit of 1:00:00, at");

    page.visit("ended?name=filler").await_count(IDS, 50);
    page.activate(".pager button:last-child");
    page.await_all(IDS, &["109", "108", "107", "106", "105", "104", "103", "102", "101", "100"]);
    page.visit("ended?job=x").await_text(".empty", "x is no job id");

    // Job 3 is no component of job 2.
    for (job, ids) in [("17", &[18, 17][..]), ("17%2B0", &[17]), ("17%2B1", &[18]), ("2%2B1", &[])] {
        let found = Visitor::anonymous(rig, &page.url).get(&format!("/data/ended?job={job}"));
        let found: Vec<_> = found["jobs"].as_array().unwrap().iter().map(|job| job["id"].as_u64().unwrap()).collect();
        assert_eq!(found, ids, "{job}");
    }
}

fn usage_is_sreports_tree(rig: &Rig, page: &Page) {
    page.visit("usage").await_text(".usage-tree", "vision");
    let report = "sreport -nP -t hours -T gres/gpu cluster AccountUtilizationByUser Tree start=now-7days end=now \
                  accounts=physics format=Account,Login,Used";
    let of_sreport =
        rig.out(&format!("{report} | awk -F '|' '{{ print ($2 ? $2 : $1) \"|\" $3 }}' | tr -d ' ' | xargs"));
    assert_eq!(of_sreport, "physics|7 bob|1 speech|2 bob|2 vision|4 ada|4");
    let beneath_physics = || {
        let rows = page.rows(".usage-tree").into_iter().skip_while(|row| !row.starts_with("physics"));
        rows.map(|row| row.split("||").next().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(beneath_physics(), of_sreport);
    page.activate(".usage-tree button:has([title=physics])");
    wait_until("the closed account", || beneath_physics() == "physics|7");
}

#[test]
fn a_log_is_read_as_its_user_and_the_past_is_as_private_as_the_queue() {
    if !have_root() || !have_program("curl") {
        return;
    }
    let (cluster, url) = tiny("", "");
    let cluster = cluster.accounting().start();
    cluster.out("sacctmgr -i add account lab; sacctmgr -i add user root,nobody,bin Account=lab");
    cluster.out("sacctmgr -i add user daemon Account=lab AdminLevel=Operator");
    cluster.out("install -m 600 <(echo only for root) secret; sbatch -W -A lab -J classified --wrap 'exit 3' || true");
    cluster.sh_as("nobody", "sbatch -W -o own --wrap 'echo private words'").success();
    let [root, owner, operator, other] =
        ["root", "nobody", "daemon", "bin"].map(|user| Visitor::signed_in(&cluster, &url, user));
    let stranger = Visitor::anonymous(&cluster, &url);

    for reader in [&root, &owner] {
        assert_eq!(reader.get("/data/log/2")["text"], "private words\n");
    }
    for visitor in [&operator, &other, &stranger] {
        visitor.is_refused("GET", "/data/log/2", None, 403, "");
        let job = visitor.get("/data/job/1");
        assert_eq!([&job["has_log"], &job["why"]], [&json!(false), &json!([])]);
        assert_eq!(job["attempts"][0]["ending"], "exited with status 3");
    }
    cluster.sh_as("nobody", "ln -sf secret own").success();
    for reader in [&root, &owner] {
        let log = reader.text("/data/log/2?offset=1");
        assert!(log.contains("Permission denied") && !log.contains("for root"), "{log}");
    }
    for query in ["log/2?offset=-1", "log/2?file=secret", "ended?before=1.2", "ended?job=1_[1-2]", "ended?since=x"] {
        owner.is_refused("GET", &format!("/data/{query}"), None, 400, "");
    }

    cluster.out("echo PrivateData=jobs,usage >>$SLURM_CONF; scontrol reconfigure");
    let ids = |visitor: &Visitor, query: &str| {
        let found = visitor.get(&format!("/data/ended?{query}"));
        found["jobs"].as_array().unwrap().iter().map(|job| job["id"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(
        [&operator, &owner, &other, &stranger].map(|visitor| ids(visitor, "")),
        [vec![2, 1], vec![2], vec![], vec![]]
    );
    for query in ["job=1", "user=root", "name=class"] {
        assert_eq!([ids(&operator, query), ids(&owner, query)], [vec![1], vec![]], "{query}");
    }
    for path in ["/data/job/1", "/data/log/1"] {
        owner.is_refused("GET", path, None, 404, "Invalid job id specified");
    }
    for path in ["/data/mine", "/data/waste/now", "/data/waste/week"] {
        assert!(![owner.text(path), stranger.text(path)].concat().contains("classified"), "{path}");
    }
    cluster.out("sacctmgr -i add coordinator Account=lab Names=bin");
    assert_eq!(ids(&other, "name=classified"), [1]);
}
