//! Keeping the supervisors' lease going: from the controller's answers, or else from evidence of its outage.

use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use conf::Config;
use proto::Bytes;
use proto::lease::{Beat, Hearing, QUESTION, Renewal, Terms, Testimony, Timing, Witness};
use proto::stream::preface;
use proto::transport::{self, Channel, Key, Link};
use tokio::sync::Semaphore;

use super::host::{Event, Host};
use crate::lease::{self, Controllers, Lease, now_ms};

/// How many times in each heartbeat's period a node in doubt asks around.
const INQUIRIES_PER_BEAT: u32 = 4;
/// The answers to the one question that nodes ask each other: do you hear a controller?
const YES: &[u8] = b"yes";
const LATELY: &[u8] = b"lately";
const NO: &[u8] = b"no";
const LONGEST_PATIENCE: Duration = Duration::from_secs(3);

/// Bounds the descriptors that strangers can hold.
static ANSWERING: Semaphore = Semaphore::const_new(256);

pub struct LeaseKeeper {
    host: Arc<Host>,
    timing: Timing,
    last_renewal: Option<Renewal>,
    /// When the last heartbeat that has been answered was sent.
    answered_ms: Option<u64>,
    /// Those that the controller has last been told that the node has.
    confirmed_terms: Option<Terms>,
    last_sent_ms: u64,
    in_touch_since_ms: u64,
    controllers: Controllers,
    pub next_heartbeat: Instant,
    /// When to see next whether the lease is in doubt.
    pub next_inquiry: Instant,
    pub is_inquiring: bool,
    has_logged_lapse: bool,
}

impl LeaseKeeper {
    /// Goes on from the last daemon's renewal. The node's own SlurmdTimeout holds until a controller has told its own.
    pub fn new(host: Arc<Host>, config: &Arc<Config>) -> Self {
        let last_renewal = host.spool.last_renewal();
        let timing = last_renewal.as_ref().map_or(Timing::new(config.daemons.slurmd_timeout_secs), Renewal::timing);
        let keeper = Self {
            host,
            timing,
            last_renewal,
            answered_ms: None,
            confirmed_terms: None,
            last_sent_ms: 0,
            in_touch_since_ms: 0,
            controllers: Vec::new(),
            next_heartbeat: Instant::now(),
            next_inquiry: Instant::now(),
            is_inquiring: false,
            has_logged_lapse: false,
        };
        keeper.find_controllers(config);
        keeper
    }

    fn beat_period(&self) -> Duration {
        Duration::from_millis(self.timing.beat_ms())
    }

    /// Whether a controller has answered lately.
    fn is_in_touch(&self) -> bool {
        self.answered_ms.is_some_and(|sent_ms| now_ms() <= sent_ms + self.timing.touch_ms())
    }

    /// For a heartbeat or a registration that is about to be sent.
    pub fn beat(&mut self) -> Beat {
        let terms = self.current_terms();
        let sent_ms = now_ms();
        self.last_sent_ms = sent_ms;
        self.next_heartbeat = Instant::now() + self.beat_period();
        self.confirmed_terms = terms.or(self.confirmed_terms);
        let in_touch_ms = if terms.is_some() { sent_ms - self.in_touch_since_ms } else { 0 };
        Beat { sent_ms, in_touch_ms, terms, can_witness: self.last_renewal.is_some() }
    }

    /// Nothing while an answer is on its way, which may bring others. Nor after an answer that came so late that
    /// supervisors may have ignored it, and kept a longer lease.
    fn current_terms(&self) -> Option<Terms> {
        if self.answered_ms != Some(self.last_sent_ms) || !self.is_in_touch() {
            return None;
        }
        self.last_renewal.as_ref().map(Renewal::terms)
    }

    /// Gives the lease that supervisors are to have.
    pub fn renew(&mut self, mut renewal: Renewal) -> Option<Lease> {
        renewal.keep_witnesses_of(self.last_renewal.as_ref());
        let wants_beat = std::mem::take(&mut renewal.wants_beat);
        if let Err(error) = self.host.spool.save_renewal(&renewal) {
            tracing::warn!("the witnesses cannot be kept in the spool: {error}");
        }
        if !self.is_in_touch() {
            self.in_touch_since_ms = now_ms();
        }
        let sent_ms = renewal.sent_ms;
        self.timing = renewal.timing();
        self.answered_ms = Some(sent_ms);
        self.last_renewal = Some(renewal);
        // The controller reckons with the old terms until it is told.
        let has_new_terms = self.current_terms().is_some_and(|terms| Some(terms) != self.confirmed_terms);
        let pause = if has_new_terms || wants_beat { Duration::ZERO } else { self.beat_period() };
        self.next_heartbeat = self.next_heartbeat.min(Instant::now() + pause);

        let mut lease = self.host.lease();
        *lease = self.timing.lease_ms().map(|length_ms| {
            let granted = Lease { until_ms: sent_ms + length_ms, length_ms, controllers: self.controllers.clone() };
            granted.succeeding(lease.as_ref())
        });
        if !lease.as_ref().is_some_and(Lease::has_lapsed) && std::mem::take(&mut self.has_logged_lapse) {
            tracing::info!("the controller is heard again, so the tasks of jobs that it has kept go on");
        }
        lease.clone()
    }

    /// If the lease is in doubt, looks for evidence that no controller serves. [`Event::Inquired`] follows.
    pub fn inquire(&mut self) {
        if self.is_in_touch() || self.timing.lease_ms().is_none() {
            return self.schedule_inquiry();
        }
        self.is_inquiring = true;
        let renewal = self.last_renewal.clone();
        let controllers = self.controllers.clone();
        let patience = self.beat_period();
        let events = self.host.events.clone();
        tokio::task::spawn_blocking(move || {
            let began_ms = now_ms();
            let is_outage = shows_outage(renewal.as_ref(), &controllers, patience);
            let _ = events.send(Event::Inquired(is_outage.then_some(began_ms)));
        });
    }

    pub fn inquired(&mut self, outage_ms: Option<u64>) {
        self.schedule_inquiry();
        let mut lease = self.host.lease();
        let Some(lease) = lease.as_mut() else { return };
        if let Some(seen_ms) = outage_ms {
            lease.extend(seen_ms);
        }
        if lease.has_lapsed() && !self.has_logged_lapse {
            self.has_logged_lapse = true;
            tracing::error!("this node seems cut off from the controller, so its tasks are frozen until that is heard");
        }
    }

    fn schedule_inquiry(&mut self) {
        self.is_inquiring = false;
        self.next_inquiry = Instant::now() + self.beat_period() / INQUIRIES_PER_BEAT;
    }

    /// Tells a node that has this one for a witness whether a controller is heard here.
    pub fn answer_question(&self, socket: OwnedFd) {
        match &self.last_renewal {
            Some(renewal) => {
                let age_ms = self.answered_ms.map(|sent_ms| now_ms().saturating_sub(sent_ms));
                let hearing = age_ms.map_or(Hearing::No, |age_ms| renewal.hearing(age_ms));
                tokio::spawn(answer(socket, renewal.secret.clone(), hearing));
            }
            None => tracing::debug!("another node's question is dropped: no controller has given this node the secret"),
        }
    }

    /// Done ahead of need, since the name server may be down with the controller. [`Event::ControllersFound`] follows.
    pub fn find_controllers(&self, config: &Arc<Config>) {
        let config = Arc::clone(config);
        let events = self.host.events.clone();
        tokio::task::spawn_blocking(move || {
            let resolve = |controller: &conf::Controller| {
                let found = (controller.address.as_str(), config.client.slurmctld_port).to_socket_addrs();
                found.into_iter().flatten().collect()
            };
            let _ = events.send(Event::ControllersFound(config.client.controllers.iter().map(resolve).collect()));
        });
    }

    /// Addresses that were found before are better than none.
    pub fn controllers_found(&mut self, controllers: Controllers) {
        if controllers.iter().all(|addresses| !addresses.is_empty()) {
            self.controllers = controllers;
        }
    }
}

/// It blocks.
fn shows_outage(renewal: Option<&Renewal>, controllers: &Controllers, patience: Duration) -> bool {
    let testimony = match renewal {
        Some(renewal) if renewal.alone => return true,
        Some(renewal) => ask_witnesses(renewal, patience),
        None => Testimony::default(),
    };
    testimony.shows_outage(|| lease::ports_refuse(controllers, patience))
}

/// Asks them all at once. It blocks.
fn ask_witnesses(renewal: &Renewal, patience: Duration) -> Testimony {
    let key = Key::from_secret(&renewal.secret);
    let patience = patience.min(LONGEST_PATIENCE);
    let answers: Vec<Hearing> = std::thread::scope(|scope| {
        let asking: Vec<_> = renewal.witnesses.iter().map(|it| scope.spawn(|| ask(it, &key, patience))).collect();
        asking.into_iter().filter_map(|thread| thread.join().ok()?.ok()).collect()
    });
    let in_touch = answers.iter().filter(|&&hearing| renewal.counts_as_touch(hearing)).count();
    Testimony { asked: renewal.witnesses.len(), in_touch, out_of_touch: answers.len() - in_touch }
}

fn ask(witness: &Witness, key: &Key, patience: Duration) -> transport::Result<Hearing> {
    let resolve = |host: &str| (host, witness.port).to_socket_addrs();
    let addresses = match (resolve(&witness.address), &witness.fallback_address) {
        (Err(_), Some(fallback)) => resolve(fallback)?,
        (found, _) => found?,
    };
    let mut sockets = addresses.filter_map(|address| TcpStream::connect_timeout(&address, patience).ok());
    let mut channel = Channel::dial(sockets.next().ok_or(transport::Error::TimedOut)?, key, &preface(QUESTION))?;
    let deadline = Some(Instant::now() + patience);
    channel.open(deadline)?;
    Ok(match channel.receive_frame(deadline)? {
        NO => Hearing::No,
        LATELY => Hearing::Lately,
        _ => Hearing::Now,
    })
}

async fn answer(socket: OwnedFd, secret: Bytes, hearing: Hearing) {
    let Ok(_place) = ANSWERING.try_acquire() else {
        return tracing::debug!("another node's question is dropped: too many are being answered");
    };
    let answer = async {
        let mut link = Link::open(Channel::accept(socket, &Key::from_secret(&secret))).await?;
        let word = match hearing {
            Hearing::Now => YES,
            Hearing::Lately => LATELY,
            Hearing::No => NO,
        };
        link.writer.send_frame(word).await
    };
    if let Ok(Err(error)) = tokio::time::timeout(LONGEST_PATIENCE, answer).await {
        tracing::debug!("another node's question was not answered: {error}");
    }
}
