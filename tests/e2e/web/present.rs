//! The page's views of the present, in one browser on one cluster. Each check leaves the queue empty.

use harness::{have_program, wait_until};
use serde_json::json;

use super::browser::{Browser, ENTER};
use super::{Visitor, http, token};
use crate::devices::rig::{Rig, node};

/// Jobs hold cloud nodes that never boot, so those need no daemon.
const CONF: &str = "\
ResumeProgram=/bin/true
SuspendProgram=/bin/true
ResumeTimeout=60000
SuspendTime=60000
AccountingStorageTRES=gres/gpu
AccountingStorageEnforce=limits
NodeName=n[1-10] CPUs=4 RealMemory=1000 Gres=gpu:a100:2 State=CLOUD
NodeName=mixed CPUs=4 RealMemory=1000 Gres=gpu:a100:1,gpu:v100:2 State=CLOUD
PartitionName=cloud Nodes=n[1-8],n10,mixed
PartitionName=side Nodes=n9";

const GRES: &str = "\
NodeName=g1 AutoDetect=nvml
NodeName=n[1-10] Name=gpu Type=a100 File=@DEV@/nvidia[0-1]
NodeName=mixed Name=gpu Type=a100 File=@DEV@/nvidia0
NodeName=mixed Name=gpu Type=v100 File=@DEV@/nvidia[1-2]";

const MARKUP: &str = "<img src=x onerror=alert(1)>";

struct Scene {
    rig: Rig,
    browser: Browser,
    url: String,
}

#[test]
fn the_page_tells_the_truth_about_the_present() {
    if !have_program("curl") || !have_program("chromedriver") {
        return;
    }
    let (table, url) = http();
    let rig = Rig::prepare(node("gpu:2", GRES, &table).conf(CONF).accounting(), 2).started();
    rig.out("sacctmgr -i add account vision,speech; sacctmgr -i add user $(id -un),nobody Account=vision,speech");
    let mut scene = Scene { rig, browser: Browser::start(), url };
    scene.each_gpu_has_its_type_and_search_takes_host_lists();
    scene.gpus_that_a_job_could_not_have_are_not_free();
    scene.where_a_job_can_run();
    scene.what_is_offered_holds_for_all_of_the_jobs_nodes();
    scene.hidden_partitions_are_not_named();
    scene.the_queue_fits_a_phone_and_a_refresh_disturbs_nothing();
    scene.guarantees_and_services();
    scene.faults_by_node();
    assert_eq!(scene.browser.errors(), json!([]));
    scene.what_is_free_depends_on_who_signs_in();
    scene.private_data_is_said_to_be_hidden();
    scene.the_header_gives_the_age_of_the_data();
}

impl Scene {
    fn open(&self, view: &str) {
        self.browser.open(&format!("{}/#/{view}", self.url));
    }

    /// A job that holds a part of cloud nodes.
    fn occupy(&self, options: &str) -> String {
        self.rig.out(&format!("job=$(submit -p cloud {options} --wrap true); await_state $job CONFIGURING; echo $job"))
    }

    fn clear(&self) {
        self.rig.clear().success();
    }

    #[track_caller]
    fn await_texts(&self, selector: &str, expected: &[&str]) {
        wait_until(&format!("{expected:?} in {selector}"), || self.browser.texts(selector) == expected);
    }

    /// `marks` has the letter of each GPU's state.
    #[track_caller]
    fn await_card(&self, node: &str, marks: &str, note: &str) {
        let card = format!("a.node[href='#/node/{node}']");
        let letters = format!("[...document.querySelectorAll(\"{card} .gpu\")].map((e) => e.classList[1]).join('')");
        wait_until(&format!("{marks} and '{note}' on {node}"), || {
            self.browser.eval(&letters) == marks && self.browser.texts(&format!("{card} .note")).concat().contains(note)
        });
    }

    /// Waits for a row of a table whose cells, joined by `|`, have these words.
    #[track_caller]
    fn await_row(&self, words: &str) {
        let rows = "[...document.querySelectorAll('tr')].map((r) => [...r.cells].map((c) => c.textContent).join('|'))";
        wait_until(words, || self.browser.eval(&format!("{rows}.join('\\n')")).as_str().unwrap().contains(words));
    }

    fn sign_in(&self, token: &str) {
        self.browser.focus("#account");
        self.browser.press(ENTER);
        self.browser.eval(&format!("document.querySelector('#token').value = {}", json!(token)));
        self.browser.press(ENTER);
    }

    fn each_gpu_has_its_type_and_search_takes_host_lists(&self) {
        self.open("?search=mixed");
        self.await_texts(".node .gpus small", &["a100", "v100"]);
        self.open("?search=v100");
        self.await_card("mixed", "nff", "");
        self.await_texts(".node b", &["mixed"]);
        self.await_texts("[data-state=f] b", &["2"]);
        for (search, found) in [("n1", &["n1"][..]), ("n[2-3,10],g1", &["g1", "n2", "n3", "n10"]), ("side", &["n9"])] {
            self.open(&format!("?search={search}"));
            self.await_texts(".node b", found);
        }
    }

    fn gpus_that_a_job_could_not_have_are_not_free(&self) {
        self.occupy("-w n2 --mem=0");
        self.occupy("-w n3 -c4");
        self.occupy("-w n4 --exclusive=user");
        self.occupy("-w n7 -G1");
        self.rig.out(&format!(
            "reserve() {{ scontrol create reservation Users=nobody Duration=60 \"$@\"; }}
            reserve Reservation=course Nodes=n1 StartTime=now
            reserve Reservation=part Nodes=n5 StartTime=now TRES=gres/gpu=1,cpu=1
            reserve Reservation=later Nodes=n8 StartTime=now+5hours
            scontrol update PartitionName=side State=DOWN
            scontrol update NodeName=n6 State=DRAIN Reason='{MARKUP}'"
        ));
        self.open("");
        self.await_card("n1", "rr", "in reservation course");
        self.await_card("n2", "tt", "no memory is left");
        self.await_card("n3", "tt", "no CPU is left");
        self.await_card("n4", "tt", "cannot be shared");
        self.await_card("n5", "rf", "in a reservation");
        self.await_card("n6", "oo", MARKUP);
        self.await_card("n7", "af", "");
        self.await_card("n8", "ff", "");
        self.await_card("n9", "cc", "partition side is DOWN");
        assert_eq!(self.browser.texts("main img"), [""; 0]);

        let metrics = Visitor::anonymous(&self.rig, &self.url).text("/metrics");
        for (state, count) in [("free", 7), ("reserved", 3), ("stranded", 6), ("closed", 2), ("unavailable", 2)] {
            assert!(metrics.contains(&format!("gpus{{type=\"a100\",state=\"{state}\"}} {count}\n")), "{state}");
        }
        // n4 is open to the user whose job is on it.
        let free = "trestle gpus --free --noheader -w n[1-9] | cut -d' ' -f1 | xargs";
        assert_eq!(self.rig.out(free), "n4 n4 n5 n7 n8 n8");
        assert!(self.rig.out("trestle gpus -w n2").ends_with("no memory is left on its node"));

        self.rig.out("scontrol update PartitionName=side State=UP AllowAccounts=elsewhere");
        self.await_card("n9", "cc", "partition side is closed to");
        self.rig.out("scontrol update PartitionName=side AllowAccounts=speech");
        assert!(self.rig.out(free).ends_with("n9 n9"), "any of the user's accounts will do");
        self.rig.out("sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu=1");
        assert_eq!(self.rig.out(free), "");
        self.rig.out("sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu=-1 MinTRES=cpu=2");
        assert!(self.rig.out(free).ends_with("n9 n9"), "a job can be as large as it must");
        self.rig.out("sacctmgr -i modify qos normal set MinTRES=cpu=-1");
        self.clear();
    }

    fn where_a_job_can_run(&self) {
        self.occupy("-w mixed --gpus=v100:1 -t 200");
        self.open("where?gpus=2&type=v100");
        self.browser.await_text(".callout", "Free in 3 h");
        self.await_row("mixed|1|in 3 h");
        self.rig.out("submit -p cloud --gpus=v100:2 -t 120 --wrap true");
        self.await_row("mixed|1|in 5 h");

        self.open("where?gpus=2&type=a100");
        self.browser.await_text(".callout", "Free now on 6 nodes.sbatch --partition=cloud --gres=gpu:a100:2");
        self.await_row("n[2-4,7,10]|5|now|–|--partition=cloud|–");
        self.await_row("in reservation course");
        self.await_row("n6|1|not known");
        self.browser.focus("input[name=gpus]");
        self.browser.press("\u{e010}\u{e003}6");
        self.browser.await_text(".callout", "--nodes=3 --gres=gpu:a100:2");
        // The sixth node, n8, is free only until its reservation begins.
        self.open("where?gpus=12&type=a100");
        self.browser.await_text(".callout", "Add a --time that ends before");
        self.clear();
    }

    fn what_is_offered_holds_for_all_of_the_jobs_nodes(&self) {
        let user = Visitor::signed_in(&self.rig, &self.url, "");
        let ask = |gpus: u32| user.get(&format!("/data/where?gpus={gpus}&type=a100"));
        let is_offered = |gpus: u32| ask(gpus)["first"]["options"] == "--partition=cloud";

        // Of the seven nodes that this takes, n8 is reserved before n7 comes free.
        wait_until("a start before n8's reservation", || is_offered(14));
        self.occupy("-w n7 -G1 -t 330");
        wait_until("no start within n8's reservation", || ask(14)["first"].is_null());
        self.clear();

        self.rig.out("scontrol update PartitionName=cloud MaxNodes=2");
        wait_until("two nodes at most", || is_offered(4) && !is_offered(6));
        self.rig.out("scontrol update PartitionName=cloud MaxNodes=UNLIMITED MinNodes=3");
        wait_until("three nodes at least", || !is_offered(2) && is_offered(6));
        self.rig.out("scontrol update PartitionName=cloud MinNodes=0");
        self.rig.out("sacctmgr -i modify qos normal set MaxTRESPerJob=gres/gpu=4");
        wait_until("four GPUs at most", || is_offered(4) && !is_offered(6));
        self.rig.out("sacctmgr -i modify qos normal set MaxTRESPerJob=gres/gpu=-1");
    }

    fn hidden_partitions_are_not_named(&self) {
        let stranger = Visitor::anonymous(&self.rig, &self.url);
        let names_it = |path: &str| stranger.text(path).contains("hush");
        self.rig.out("scontrol create PartitionName=hush Nodes=n9");
        wait_until("the only way to n9", || names_it("/data/where"));
        self.rig.out("scontrol update PartitionName=hush Hidden=YES");
        wait_until("no offer of it", || !names_it("/data/where"));
        self.open("");
        self.await_card("n9", "ff", "");
        self.rig.out("scontrol update PartitionName=hush State=DOWN");
        self.open("?search=n9");
        self.await_card("n9", "cc", "partition side is closed to");
        self.rig.out("scontrol delete PartitionName=hush");
    }

    fn the_queue_fits_a_phone_and_a_refresh_disturbs_nothing(&self) {
        self.occupy("-w n10 -J tenth");
        self.rig.out("scontrol delete reservation=course");
        let job = self.occupy("-w n1 -J chosen");
        self.open("queue?search=n1");
        self.await_texts("td[data-label=Name]", &["chosen"]);
        self.open("queue?search=n[9-12]");
        self.await_texts("td[data-label=Name]", &["tenth"]);

        self.browser.resize(390, 400);
        self.open("queue");
        self.browser.await_count("td[data-label=Name]", 2);
        let is_cut = "(cell) => cell.getBoundingClientRect().right > 390";
        assert_eq!(self.browser.eval(&format!("[...document.querySelectorAll('td')].some({is_cut})")), false);

        let row = format!("document.querySelector('tr[data-key=\"{job}\"]')");
        self.browser.eval(&format!(
            "{row}.querySelector('a').focus(), getSelection().selectAllChildren({row}.cells[1]), {row}.scrollIntoView()"
        ));
        let scrolled = self.browser.eval("scrollY");
        assert_ne!(scrolled, 0);
        // The browser scrolls on by the height of any rows that come in above what is seen.
        let attention =
            format!("[document.activeElement.textContent, getSelection().toString().trim(), scrollY >= {scrolled}]");
        self.rig.out("for n in 1 2 3 4; do submit --hold --wrap true; done");
        self.browser.await_count("td[data-label=Name]", 6);
        assert_eq!(self.browser.eval(&attention), json!([job, "chosen", true]));
        // A job that waits again moves up past the others.
        self.rig.out(&format!("scontrol requeuehold {job}"));
        self.await_texts("tbody tr:first-child td[data-label=Name]", &["chosen"]);
        let after = self.browser.eval(&attention);
        assert_eq!([&after[0], &after[1]], [&json!(job), &json!("chosen")]);
        self.browser.resize(1280, 900);
        self.clear();
    }

    fn guarantees_and_services(&self) {
        self.rig.out(
            "sacctmgr -i modify account speech set GuaranteedTRES=gres/gpu=1
            sacctmgr -i modify account vision set GuaranteedTRES=gres/gpu=22",
        );
        self.occupy("-A speech -w n7 -G2");
        self.open("guarantees");
        self.await_row("speech|1|1|2|1|0");
        self.await_row("vision|22|22|0|0|1");
        self.browser.await_count("td .stack :is(.borrowed, .lent)", 2);

        self.rig.out("submit -A vision --service=chat --replicas=2 -G2 --wrap 'exec sleep 300'");
        self.open("services");
        self.browser.await_text("h2", "1 of 2 replicas ready");
        self.await_row(&format!("Running|1|0|g1|{}", self.rig.out("trestle service endpoints chat")));
        self.await_row("Pending|1|0|–|");
        self.rig.out("trestle service stop chat");
        self.clear();
    }

    fn faults_by_node(&mut self) {
        self.rig.set(1, &[("celsius", "91")]);
        self.open("faults");
        self.await_row("g1|GPU-1|");
        self.await_row(&format!("drained: {MARKUP}"));
        self.await_row("g1|1|0|0|");
        self.rig.set(1, &[("celsius", "35")]);
        self.rig.await_out("trestle gpus -w g1 | grep -c healthy", "2");
        self.open("node/g1");
        self.browser.await_text(".faults td", "overheating");
        self.browser.await_count(".faults tbody tr", 2);
    }

    fn what_is_free_depends_on_who_signs_in(&self) {
        self.rig.out("scontrol create reservation Reservation=secret Users=daemon Nodes=n2 StartTime=now Duration=60");
        self.open("?search=n");
        self.sign_in("not.a.token");
        self.browser.await_text("dialog[open] #cause", "the token is not one of this cluster's");
        self.await_texts("#account", &["Sign in"]);
        self.browser.eval("document.querySelector('#cancel').click()");

        self.sign_in(&token(&self.rig, "nobody"));
        self.await_texts("#account", &["Sign out nobody"]);
        self.browser.await_count("dialog[open]", 0);
        self.await_card("n5", "ff", "");
        self.await_card("n2", "rr", "in reservation secret");
    }

    fn private_data_is_said_to_be_hidden(&self) {
        self.occupy("-A vision -w mixed --gpus=v100:1 -t 200");
        self.rig.out("submit -A vision --service=chat --wrap 'exec sleep 300'");
        self.rig.out("echo PrivateData=jobs,reservations,events,usage >>$SLURM_CONF; scontrol reconfigure");
        self.await_card("n2", "rr", "in a reservation");
        self.open("queue");
        self.await_texts("main :is(p, .end):not(:empty)", &["Other users’ jobs are hidden."]);
        self.open("services");
        self.await_texts("main p", &["Other users’ services are hidden."]);
        self.open("where?gpus=2&type=v100");
        self.await_row("mixed|1|not known");
        self.open("where?gpus=2&type=a100");
        self.await_row("not known|–|–|in a reservation");
        self.open("faults");
        self.await_texts(".ranking", &["Past faults are hidden."]);
    }

    fn the_header_gives_the_age_of_the_data(&self) {
        // What the core has said of a job is cached for some seconds.
        let job = self.rig.out("submit --hold --wrap true");
        let age = format!(
            "curl -s --noproxy '*' -o /dev/null -w '%header{{age}}' -H 'X-SLURM-USER-TOKEN: {}' {}/data/why/{job}",
            token(&self.rig, ""),
            self.url
        );
        wait_until("an answer from the cache", || self.rig.out(&age).parse::<u32>().unwrap() > 0);
        self.browser.eval(
            "(fetchFresh = fetch, fetch = async (...asked) => \
             new Response((await fetchFresh(...asked)).body, { headers: { age: 245 } }), null)",
        );
        self.open("queue");
        self.browser.await_text("#age", "Updated 4 min");
    }
}
