use harness::have_program;
use serde_json::json;

use super::browser::{Browser, ENTER, RIGHT};
use super::{http, token};
use crate::devices::rig::{Rig, node};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[test]
fn the_page_follows_the_cluster_and_works_by_keyboard() {
    if !have_program("curl") || !have_program("chromedriver") {
        return;
    }
    let (table, url) = http();
    let mut rig = Rig::prepare(node("gpu:4", "AutoDetect=nvml", &table), 4);
    rig.set(0, &[("utilization", "80"), ("links", "[2, 2]")]);
    rig.set(1, &[("links", "[1, 1]")]);
    let mut rig = rig.started();
    let browser = Browser::start();
    browser.open(&url);
    browser.await_count(".node .gpu.f", 4);

    let running = rig.hold(&format!("-G2 -c2 -J '{MARKUP}'"));
    let waiting = rig.out("submit -G4 -J large --wrap true");
    rig.out("trestle gpus drain g1:3 --reason='<b>loud</b>'");
    for state in ["a", "i", "x", "f"] {
        browser.await_count(&format!(".node .gpu.{state}"), 1);
    }
    browser.focus("a.node");
    browser.press(ENTER);
    browser.await_text("td", "<b>loud</b>");

    browser.open(&format!("{url}/#/queue"));
    let why = rig.out(&format!("trestle why {waiting} | sed -n 2p"));
    browser.await_text("tr.why", &why[..20]);
    browser.press("/onerror");
    browser.await_count("tbody tr", 1);
    browser.focus("tbody a");
    browser.press(ENTER);
    browser.await_text("h1", &format!("Job {running} · {MARKUP}"));
    browser.await_text(".card", "last 40 %");
    browser.await_text(".card", "GPU 0, 1 · 1 of 1 pair linked, by 2 links");
    browser.await_count(".wiring rect.held", 4);
    assert_eq!(browser.texts("main img"), [""; 0]);

    browser.open(&format!("{url}/#/usage"));
    browser.await_text("td", &rig.out("id -un"));
    browser.await_text("td", "2 to 8 GPUs");
    browser.focus("#account");
    browser.press(&format!("{ENTER}SLURM_JWT={}{ENTER}", token(&rig, "")));
    browser.await_text("#account", &format!("Sign out {}", rig.out("id -un")));
    let background = || browser.eval("getComputedStyle(document.body).backgroundColor");
    browser.focus("#theme");
    browser.press(ENTER);
    let light = background();
    browser.press(ENTER);
    assert_ne!(background(), light);

    rig.end(&running);
    rig.out("echo 'NodeName=far[001-300] CPUs=8 State=DOWN Reason=unpacking' >>$SLURM_CONF; scontrol reconfigure");
    browser.open(&format!("{url}/#/?search=far"));
    browser.await_count("canvas", 1);
    browser.await_text(".reasons", "unpacking: far001");
    browser.focus("canvas");
    browser.press(&RIGHT.repeat(2));
    browser.await_text(".readout", "far003");
    browser.press(ENTER);
    browser.await_text("h1", "far003");
    assert_eq!(browser.errors(), json!([]));
    rig.stop("slurmctld");
    browser.await_text("#notice", "out of date");
}
