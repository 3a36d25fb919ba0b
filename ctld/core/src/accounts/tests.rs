use std::collections::BTreeMap;
use std::sync::Arc;

use conf::Config;
use proto::accounting::{Change, Changed, Edit, Entity, LimitsQuery, Listing, ShareQuery, Verb};
use proto::{Refusal, Time};

use super::*;

const CONF: &str = "ClusterName=test\nAccountingStorageEnforce=limits,qos\nPriorityType=priority/multifactor\n\
    PriorityWeightFairshare=1000000\nPriorityDecayHalfLife=1-0\nGresTypes=gpu\n\
    NodeName=n[1-2] CPUs=16 Gres=gpu:a100:8\nPartitionName=gpu Nodes=ALL TRESBillingWeights=GRES/gpu=1\n";

fn gpus(count: u64) -> Tres {
    let mut tres = Tres::of(count, 0, 1);
    tres.add(TresName::gres("gpu", None), count);
    tres.add(TresName::gres("gpu", Some("a100")), count);
    tres.add(TresName::Billing, count);
    tres
}

fn restored(extra: &str, rows: &[(String, Vec<u8>)]) -> Ledger {
    let config = Arc::new(Config::from_text(&format!("{CONF}{extra}")).unwrap());
    let mut ledger = Ledger::restore(config.clone(), rows, 0).unwrap();
    ledger.configure(config.clone(), config.partitions.iter().map(|partition| (partition, gpus(16))), gpus(16));
    ledger
}

/// Edits with `;` between them, each written as `VERB ENTITY KEY=VALUE... [where KEY=VALUE...]`.
fn change(text: &str) -> Change {
    let record = |words: &str| {
        words.split_whitespace().filter_map(|w| w.split_once('=')).map(|(k, v)| (k.into(), v.into())).collect()
    };
    let edit = |text: &str| {
        let (settings, conditions) = text.split_once(" where ").unwrap_or((text, ""));
        let mut words = text.split_whitespace();
        let mut next =
            |name: String| Some(name.to_lowercase()).as_deref() == words.clone().next() && words.next().is_some();
        let verb = [Verb::Add, Verb::Modify, Verb::Delete, Verb::Ensure, Verb::Prune]
            .into_iter()
            .find(|v| next(format!("{v:?}")));
        let entity = [Entity::Account, Entity::User, Entity::Qos, Entity::Coordinator]
            .into_iter()
            .find(|e| next(format!("{e:?}")));
        Edit {
            verb: verb.unwrap(),
            entity: entity.unwrap(),
            settings: record(settings),
            conditions: record(conditions),
            origin: None,
        }
    };
    Change { edits: text.split(';').map(edit).collect(), dry_run: false }
}

impl Ledger {
    fn by(&mut self, user: &str, text: &str) -> Result<Changed, Refusal> {
        self.apply(&change(text), user, user == "root", self.meters.settled).map(|(report, _)| report)
    }

    fn standing_of(&self, user: &str, qos: Option<&str>) -> Standing {
        let uid = user.bytes().map(u32::from).sum();
        self.admit(&Applicant { uid, user, account: None, qos, qos_by_operator: false, partition: "gpu" })
            .unwrap()
            .standing
    }

    fn everything(&self) -> Vec<Vec<proto::accounting::Record>> {
        let list = |entity| self.list(&Listing { entity, ..Listing::default() }, None).unwrap();
        [Entity::Association, Entity::Qos].map(list).to_vec()
    }

    /// Each row of sshare by its user, or else its account.
    fn shares(&self, now: Time) -> BTreeMap<String, proto::accounting::ShareRow> {
        let rows = self.share_rows(&ShareQuery::default(), None, now).into_iter();
        rows.map(|row| (if row.user.is_empty() { format!("/{}", row.account) } else { row.user.clone() }, row))
            .collect()
    }
}

fn ledger(text: &str) -> Ledger {
    let mut ledger = restored("", &[]);
    ledger.by("root", text).unwrap();
    ledger
}

fn claim(standing: Standing, tres: &Tres, minutes: u32) -> Claim<'_> {
    Claim { standing, partition: "gpu", tres, per_node: None, time_limit: Some(minutes), time_by_operator: false }
}

const TREE: &str = "add qos Name=low,high Priority=5 MaxTRESPU=gres/gpu=6 GraceTime=30 UsageFactor=0.5 Flags=NoDecay;\
    modify qos Preempt=low PreemptMode=within,requeue where Name=high;\
    add account Name=science GrpTRES=gres/gpu:a100=10,mem=1536 MaxWall=1-0 QOS+=low;\
    add account Name=optics,biology Parent=science Fairshare=3;\
    add user Name=ada Account=optics,biology QOS=+high,-normal DefaultQOS=low; add user Name=bob Account=biology MaxJobs=2;\
    add coordinator Name=bob Account=biology";

#[test]
fn a_faulty_change_names_the_cause_and_changes_nothing() {
    let mut ledger = ledger(TREE);
    ledger.take_dirty();
    let before = ledger.everything();
    for (text, cause) in [
        ("add user Name=eve Account=optcs", "'optcs' doesn't exist"),
        ("add user Name=eve Account=optics QOS=hihg", "bad qos 'hihg'"),
        ("add qos Name=x MaxTRES=gres/gpus=1", "gres/gpus"),
        ("add qos Name=x MaxTRES=gres/gpu=lots", "\"lots\" is not a count"),
        ("add qos Name=x MaxWall=soon", "MaxWall"),
        ("add qos Name=x Flags=DenyOnLimt", "the flags are"),
        ("add qos Name=x MaxGPUs=1", "Unknown option: MaxGPUs=1"),
        ("add qos Name=x Priority+=1", "not += or -="),
        ("add account Name=a|b", "a name has"),
        ("add account Name=x MaxTRESPU=cpu=1", "an association has no setting"),
        ("modify qos Preempt=high where Name=low", "loop"),
        ("modify account Parent=optics where Name=science", "beneath itself"),
        ("modify user QOS=high where Name=ada", "default qos"),
        ("modify user DefaultAccount=optics where Name=bob", "default account"),
        ("delete account where Name=optics", "default account"),
        ("delete account where Name=root", "root account"),
        ("delete qos where Name=low", "DefaultQOS of user ada"),
        ("delete user", "No conditions"),
    ] {
        let refusal = ledger.by("root", &format!("add account Name=fine; {text}")).unwrap_err();
        assert!(format!("{refusal} {}", refusal.notes.join(" ")).contains(cause), "{text}: {refusal:?}");
        assert_eq!((ledger.everything(), ledger.take_dirty()), (before.clone(), vec![]), "{text}");
    }
}

#[test]
fn stored_rows_restore_the_ledger() {
    let mut ledger = ledger(TREE);
    let mut store = BTreeMap::new();
    let mut save = |ledger: &mut Ledger| {
        for (key, bytes) in ledger.take_dirty() {
            store.insert(key, bytes);
        }
        store.iter().filter_map(|(key, bytes)| Some((key.clone(), bytes.clone()?))).collect::<Vec<_>>()
    };
    let charge = ledger.started(&claim(ledger.standing_of("ada", None), &gpus(4), 60), 0);
    ledger.ended(&charge, 100);
    ledger.tick(300);
    save(&mut ledger);
    ledger
        .by("root", "delete user where Name=bob; add user Name=cy Account=optics Partition=gpu AdminLevel=oper")
        .unwrap();
    let mut again = restored("", &save(&mut ledger));
    assert_eq!((again.everything(), again.shares(300)), (ledger.everything(), ledger.shares(300)));
    assert_eq!(again.admin_level("cy"), AdminLevel::Operator);
    again.by("root", "add account Name=new").unwrap();
    assert!(again.shares(300)["/new"].id > ledger.shares(300)["cy"].id);
}

#[test]
fn a_coordinator_acts_only_beneath_their_account_and_within_its_limits() {
    let mut ledger = ledger(TREE);
    ledger.by("bob", "add account Name=cells Parent=biology; add user Name=cy Account=cells MaxWall=60").unwrap();
    for text in [
        "add user Name=cy Account=optics",
        "modify account Fairshare=100 where Name=biology",
        "modify user MaxWall=2-0 where Name=cy",
        "modify user QOS+=high where Name=cy",
        "modify user AdminLevel=admin where Name=bob",
        "modify user RawUsage=0 where Name=bob",
        "modify account Parent=root where Name=cells",
        "add qos Name=mine",
    ] {
        assert_eq!(ledger.by("bob", text).unwrap_err().code, proto::Code::AccessDenied, "{text}");
    }
    assert_eq!(ledger.by("ada", "add account Name=x Parent=optics").unwrap_err().code, proto::Code::AccessDenied);
}

#[test]
fn private_data_hides_other_users_and_accounts() {
    let mut ledger = restored("PrivateData=users,accounts\n", &[]);
    ledger.by("root", TREE).unwrap();
    let names = |entity, viewer| {
        let records = ledger.list(&Listing { entity, ..Listing::default() }, viewer).unwrap();
        records.iter().map(|record| record[0].1.clone()).collect::<Vec<_>>().join(",")
    };
    assert_eq!([names(Entity::User, None), names(Entity::User, Some("ada"))], ["ada,bob,root", "ada"]);
    assert_eq!([names(Entity::User, Some("bob")), names(Entity::Account, Some("bob"))], ["ada,bob", "biology"]);
}

#[test]
fn private_usage_is_kept_out_of_the_report_of_limits() {
    let mut ledger = restored("PrivateData=usage\n", &[]);
    ledger.by("root", TREE).unwrap();
    ledger.by("root", "add user Name=cy Account=science").unwrap();
    ledger.started(&claim(ledger.standing_of("ada", None), &gpus(4), 60), 0);
    let seen = |viewer| {
        let query = LimitsQuery { with_associations: true, with_qos: true, ..LimitsQuery::default() };
        let report = ledger.limits_report(&query, viewer, &BTreeMap::new(), 0);
        let of_qos: usize = report.qos.iter().map(|qos| qos.users.len() + qos.accounts.len()).sum();
        (report.associations.len(), of_qos)
    };
    assert_eq!([seen(None), seen(Some("cy"))], [(9, 2), (2, 0)]);
}

#[test]
fn anyone_chooses_their_own_defaults_and_nothing_else() {
    let mut ledger = ledger(&format!("{TREE}; add user Name=ada WCKeys=one,two"));
    ledger.by("ada", "modify user DefaultAccount=biology DefaultWCKey=two where Name=ada").unwrap();
    assert_eq!(ledger.directory.users["ada"].default_account, "biology");
    for (user, text) in [
        ("ada", "modify user DefaultAccount=biology where Name=bob"),
        ("ada", "modify user DefaultAccount=biology where Account=biology"),
        ("ada", "modify user DefaultAccount=optics MaxJobs=9 where Name=ada"),
        ("ada", "add user Name=ada WCKeys=three"),
        ("bob", "modify user DefaultAccount=root where Name=root"),
        ("bob", "modify user AdminLevel=None where Name=ada"),
    ] {
        assert_eq!(ledger.by(user, text).unwrap_err().code, proto::Code::AccessDenied, "{text}");
    }
    let rows: Vec<_> = ledger.take_dirty().into_iter().filter_map(|(key, bytes)| Some((key, bytes?))).collect();
    let again = restored("", &rows).directory;
    assert_eq!((again.users, again.last_wckey), (ledger.directory.users, 2));
}

#[test]
fn what_has_jobs_is_not_deleted_and_takes_them_along_when_it_moves() {
    let mut ledger = ledger(TREE);
    let (bob, ada) = (ledger.standing_of("bob", None), ledger.standing_of("ada", None));
    let charge = ledger.started(&claim(bob, &gpus(8), 60), 0);
    assert!(ledger.by("root", "delete user where Name=bob").unwrap_err().phrase.starts_with("Job(s) active"));
    assert_eq!(ledger.check_start(&claim(ada, &gpus(4), 60), 0).unwrap_err().reason.to_string(), "AssocGrpGRES");
    ledger.tick(100);
    ledger.by("root", "modify account Parent=root QOS=normal,low where Name=biology").unwrap();
    assert_eq!(ledger.check_start(&claim(ada, &gpus(4), 60), 100), Ok(()));
    ledger.ended(&charge, 100);
    let usage = |ledger: &Ledger| ["/root", "/science", "/biology"].map(|name| ledger.shares(100)[name].raw_usage);
    assert_eq!(usage(&ledger), [800.0, 0.0, 800.0]);
    ledger.by("root", "modify user RawUsage=0 where Name=bob").unwrap();
    assert_eq!(usage(&ledger), [0.0; 3]);
}

#[test]
fn a_clean_load_keeps_only_what_it_names() {
    let mut ledger = ledger(TREE);
    let text = "ensure account Name=biology Parent=root; ensure user Name=bob Account=biology MaxJobs=5; prune user; prune qos";
    ledger.by("root", text).unwrap();
    assert_eq!(Vec::from_iter(ledger.shares(0).into_keys()), ["/biology", "/root", "bob", "root"]);
    assert_eq!(ledger.directory.qos.len(), 1);
    assert!(ledger.by("root", text).unwrap().lines.is_empty());
}

#[test]
fn a_job_that_can_never_start_draws_a_warning_or_a_refusal() {
    let mut ledger = ledger(TREE);
    let (standing, tres) = (ledger.standing_of("ada", None), gpus(7));
    let warning = ledger.check_submission(&claim(standing, &tres, 60), 1).unwrap().unwrap();
    assert_eq!(
        warning,
        "the job cannot start (QOSMaxGRESPerUser): QOS low has MaxTRESPerUser=gres/gpu=6; the job asks for 7"
    );
    ledger.by("root", "modify qos Flags+=DenyOnLimit where Name=low").unwrap();
    assert_eq!(
        ledger.check_submission(&claim(standing, &tres, 60), 1).unwrap_err().limit.unwrap(),
        "QOSMaxGRESPerUser"
    );
}

#[test]
fn a_budget_of_gpu_minutes_ends_jobs_or_in_safe_mode_holds_them() {
    let tree = "add account Name=a GrpTRESMins=gres/gpu=100; add user Name=ada Account=a";
    let mut lax = restored("PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=NONE\n", &[]);
    lax.by("root", tree).unwrap();
    let charge = lax.started(&claim(lax.standing_of("ada", None), &gpus(2), 60), 0);
    for (minute, is_overdrawn) in [(49, false), (50, true)] {
        lax.tick(minute * 60);
        assert_eq!(lax.is_overdrawn(minute * 60), is_overdrawn);
    }
    assert_eq!(lax.exhausted(&charge, "gpu", 50 * 60).unwrap().reason.to_string(), "AssocGrpGRESMinutes");

    let mut safe = restored("AccountingStorageEnforce=safe\n", &[]);
    safe.by("root", tree).unwrap();
    let standing = safe.standing_of("ada", None);
    safe.started(&claim(standing, &gpus(2), 30), 0);
    assert_eq!([20, 21].map(|minutes| safe.check_start(&claim(standing, &gpus(2), minutes), 0).is_ok()), [true, false]);
}

#[test]
fn usage_halves_in_a_half_life_and_fair_tree_ranks_accounts_first() {
    let mut ledger = ledger("add account Name=a,b; add user Name=busy,idle Account=a; add user Name=light Account=b");
    for (user, count) in [("busy", 8), ("light", 1)] {
        let charge = ledger.started(&claim(ledger.standing_of(user, None), &gpus(count), 60), 0);
        ledger.ended(&charge, 100);
    }
    ledger.tick(86_400);
    let shares = ledger.shares(86_400);
    assert_eq!(shares["busy"].raw_usage, 400.0);
    assert_eq!(["root", "light", "idle", "busy"].map(|user| shares[user].fair_share.unwrap()), [1.0, 0.75, 0.5, 0.25]);
}

#[test]
fn a_job_is_charged_from_its_last_start_to_its_end_whenever_that_is_heard_of() {
    let mut ledger = ledger(TREE);
    let mut charge = ledger.started(&claim(ledger.standing_of("bob", None), &gpus(2), 60), 0);
    // Its nodes have booted, and later its time limit changes.
    ledger.retimed(&mut charge, 100, Some(3700));
    ledger.tick(900);
    ledger.retimed(&mut charge, 100, Some(7300));
    ledger.stopped(&mut charge, 400);
    assert_eq!(ledger.shares(2000)["bob"].raw_usage, 2.0 * 300.0);
    ledger.ended(&charge, 400);
    assert_eq!(ledger.shares(3000)["bob"].raw_usage, 2.0 * 300.0);
}

#[test]
fn before_any_use_all_users_tie_whatever_their_depth() {
    let factors = ledger(TREE).shares(0).into_values().filter_map(|row| row.fair_share).collect::<Vec<_>>();
    assert_eq!(factors, [1.0; 3]);
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % bound
    }
}

/// The ledger must admit a job exactly when counting the running jobs anew says that it fits.
#[test]
fn no_limit_is_ever_exceeded_and_none_holds_a_job_needlessly() {
    for seed in 0..20 {
        let (mut dice, mut ledger) = (Dice(seed), ledger(TREE));
        let mut running: Vec<(&str, u64, Charge)> = Vec::new();
        for now in 0..300 {
            if !running.is_empty() && dice.below(3) == 0 {
                let (.., charge) = running.swap_remove(dice.below(running.len() as u64) as usize);
                ledger.ended(&charge, now);
            }
            let (user, count) = (["ada", "bob"][dice.below(2) as usize], 1 + dice.below(4));
            let own = || running.iter().filter(|job| job.0 == user);
            let within_own =
                if user == "ada" { own().map(|job| job.1).sum::<u64>() + count <= 6 } else { own().count() < 2 };
            let fits = within_own && running.iter().map(|job| job.1).sum::<u64>() + count <= 10;
            let (standing, tres) = (ledger.standing_of(user, None), gpus(count));
            assert_eq!(ledger.check_start(&claim(standing, &tres, 60), now).is_ok(), fits, "seed {seed} at {now}");
            if fits {
                running.push((user, count, ledger.started(&claim(standing, &tres, 60), now)));
            }
        }
    }
}

/// Everyone always has work waiting, and each free GPU goes to the highest priority.
#[test]
fn usage_converges_on_the_shares() {
    let owed = [("ada", 0.45), ("bob", 0.15), ("cy", 0.3), ("di", 0.1)];
    for seed in 0..3 {
        let mut ledger = ledger(
            "add account Name=a Fairshare=6; add account Name=b Fairshare=3; add account Name=c;\
             add user Name=ada Account=a Fairshare=3; add user Name=bob Account=a;\
             add user Name=cy Account=b; add user Name=di Account=c",
        );
        let (mut dice, one, mut running, mut seconds) = (Dice(seed), gpus(1), Vec::<(Time, Charge)>::new(), [0; 4]);
        for now in (0..4 * 86_400).step_by(300) {
            running.extract_if(.., |(end, _)| *end <= now).for_each(|(end, charge)| ledger.ended(&charge, end));
            ledger.tick(now);
            while running.len() < 16 {
                let claim = |index: usize| claim(ledger.standing_of(owed[index].0, None), &one, 120);
                let first = (0..4).max_by_key(|&index| ledger.factors(&claim(index), 0, 0).priority()).unwrap();
                let (claim, length) = (claim(first), 300 * (1 + dice.below(24)));
                seconds[first] += length;
                running.push((now + length as Time, ledger.started(&claim, now)));
            }
        }
        for ((user, share), got) in owed.iter().zip(seconds) {
            let got = got as f64 / seconds.iter().sum::<u64>() as f64;
            assert!((got - share).abs() < 0.02, "seed {seed}: {user} got {got:.3} and is owed {share}");
        }
    }
}
