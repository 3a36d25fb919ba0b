//! PMIx, by hosting the system's libpmix. The library talks to the tasks; this tells it about the step, and carries its
//! fences and its requests for one rank's data between nodes.

mod library;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use proto::Bytes;
use proto::stream::{FromPeers, ToPeers, ToStep};
use proto::transport::{self, Channel};
use serde::{Deserialize, Serialize};

use super::{FromServer, World};
use crate::plan::Plan;
use library::{Deliver, Done, Error, Info, Library, Module, Proc, Status, Value};

/// The library's callbacks carry no pointer to their server, and come on its own thread.
static SERVER: Mutex<Option<Server>> = Mutex::new(None);

static MODULE: Module =
    Module { connected: active::<true>, finalized: active::<false>, abort, fence, fetch, rest: [0; 64] };

struct Server {
    world: World,
    rank_nodes: Vec<u32>,
    supervisor: Channel,
    /// By the ranks that take part, in the order in which they were begun.
    fences: BTreeMap<Bytes, VecDeque<Waiter>>,
    fetches: BTreeMap<u32, Waiter>,
    next_fetch: u32,
}

/// A callback of the library's that waits for data from other nodes.
struct Waiter(Deliver, *mut c_void);

// SAFETY: the library lets its callbacks be called from any thread.
unsafe impl Send for Waiter {}

#[derive(Serialize, Deserialize)]
enum Direct {
    Ask { id: u32, rank: u32 },
    Answer { id: u32, status: Status, data: Bytes },
}

/// Serves until the supervisor closes its socket. `ids` are the user and group that the tasks will say they are.
pub fn serve(plan: &Plan, world: World, ids: (u32, u32), socket: UnixStream) -> transport::Result<()> {
    let supervisor = Channel::plain(socket.try_clone()?);
    let mut incoming = Channel::plain(socket);
    *lock() = Some(Server {
        rank_nodes: world.rank_nodes(),
        world: world.clone(),
        supervisor,
        fences: BTreeMap::new(),
        fetches: BTreeMap::new(),
        next_fetch: 0,
    });
    let namespace = format!("slurm.pmix.{}", world.name);
    let started = Library::load().and_then(|library| Ok((start(&library, plan, &world, &namespace, ids)?, library)));
    let library = match started {
        Ok((variables, library)) => {
            tell(|_| FromServer::Ready(variables));
            library
        }
        Err(cause) => {
            tell(|_| FromServer::Failed(format!("--mpi=pmix cannot be served on {}: {cause}", plan.settings.node)));
            return Ok(());
        }
    };
    let mut gathered = Vec::new();
    loop {
        match incoming.receive(None)? {
            ToStep::Peers(FromPeers::Gathered { tag, data, last }) => {
                gathered.extend_from_slice(&data);
                if last {
                    let waiter = lock().as_mut().and_then(|server| server.fences.get_mut(&tag)?.pop_front());
                    let data = std::mem::take(&mut gathered);
                    if let Some(waiter) = waiter {
                        waiter.wake(library::SUCCESS, data);
                    }
                }
            }
            ToStep::Peers(FromPeers::Sent { node, data }) => match rmp_serde::from_slice(&data) {
                Ok(Direct::Ask { id, rank }) => {
                    let token = (node as usize) << 32 | id as usize;
                    let status = library.request_data(&Proc::new(&namespace, rank), respond, token);
                    if status != library::SUCCESS {
                        send_direct(node, &Direct::Answer { id, status, data: Bytes::default() });
                    }
                }
                Ok(Direct::Answer { id, status, data }) => {
                    let waiter = lock().as_mut().and_then(|server| server.fetches.remove(&id));
                    if let Some(waiter) = waiter {
                        waiter.wake(status, data.0);
                    }
                }
                Err(_) => {}
            },
            _ => {}
        }
    }
}

/// Gives the variables of each of this node's tasks.
fn start(
    library: &Library,
    plan: &Plan,
    world: &World,
    namespace: &str,
    ids: (u32, u32),
) -> Result<Vec<Vec<Bytes>>, Error> {
    let folder = || Value::Text(plan.folder.lossy().into_owned());
    let hosts = host_names(world);
    let host = hosts.get(world.here as usize).ok_or(Error::NodeNotInStep)?;
    let settings =
        [("pmix.srvr.tmpdir", folder()), ("pmix.sys.tmpdir", folder()), ("pmix.hname", Value::Text(host.clone()))];
    library.start(&MODULE, infos(settings))?;

    let mut facts = describe(world, &hosts);
    facts.extend(infos([
        ("pmix.tmpdir", folder()),
        ("pmix.nsdir", folder()),
        ("pmix.tdir.rmclean", Value::Flag(true)),
    ]));
    library.add_namespace(namespace, world.local_ranks().len() as c_int, facts)?;
    // Open MPI names shared memory by host and local rank, which ranks of two nodes on one host have in common.
    let transports = if plan.settings.shares_host { &["vader", "sm"][..] } else { &[] };
    let apart = transports.iter().map(|name| format!("OMPI_MCA_btl_{name}_backing_directory={}", plan.folder.lossy()));
    let admit = |&rank| {
        let variables = library.add_client(&Proc::new(namespace, rank), ids)?;
        Ok(variables.into_iter().map(Bytes::from).chain(apart.clone().map(Bytes::from)).collect())
    };
    world.local_ranks().iter().map(admit).collect()
}

/// The library knows a server by its host's name, and parts of a heterogeneous step may each have one on a node.
fn host_names(world: &World) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let name = |(place, (node, _)): (usize, &(String, _))| {
        if seen.insert(node.clone()) { node.clone() } else { format!("{node}-{place}") }
    };
    world.nodes.iter().enumerate().map(name).collect()
}

/// What ranks may ask about the step and about each other.
fn describe(world: &World, hosts: &[String]) -> Vec<Info> {
    let size = world.size();
    let local = world.local_ranks();
    let by_node = world.nodes.iter().map(|(_, ranks)| ranks.iter().join(",")).join(";");
    let mut facts = infos([
        ("pmix.jobid", Value::Text(world.name.clone())),
        ("pmix.univ.size", Value::Number(size)),
        ("pmix.job.size", Value::Number(size)),
        ("pmix.max.size", Value::Number(size)),
        ("pmix.app.size", Value::Number(size)),
        ("pmix.job.napps", Value::Number(1)),
        ("pmix.spawned", Value::Flag(false)),
        ("pmix.num.nodes", Value::Number(world.nodes.len() as u32)),
        ("pmix.nodeid", Value::Number(world.here)),
        ("pmix.local.size", Value::Number(local.len() as u32)),
        ("pmix.node.size", Value::Number(local.len() as u32)),
        ("pmix.lpeers", Value::Text(local.iter().join(","))),
        ("pmix.lldr", Value::Rank(local.iter().copied().min().unwrap_or(0))),
        ("pmix.nmap", Value::Text(format!("pmix[{}]", hosts.join(",")))),
        ("pmix.pmap", Value::Text(format!("pmix[{by_node}]"))),
    ]);
    for ((node, (_, ranks)), host) in (0..).zip(&world.nodes).zip(hosts) {
        for (place, &rank) in (0..=u16::MAX).zip(ranks) {
            let of_rank = infos([
                ("pmix.rank", Value::Rank(rank)),
                ("pmix.grank", Value::Rank(rank)),
                ("pmix.apprank", Value::Rank(rank)),
                ("pmix.appnum", Value::Number(0)),
                ("pmix.lrank", Value::Short(place)),
                ("pmix.nrank", Value::Short(place)),
                ("pmix.nodeid", Value::Number(node)),
                ("pmix.hname", Value::Text(host.clone())),
            ]);
            facts.push(Info::new("pmix.pdata", Value::List(of_rank)));
        }
    }
    facts
}

fn infos<const N: usize>(pairs: [(&str, Value); N]) -> Vec<Info> {
    pairs.into_iter().map(|(key, value)| Info::new(key, value)).collect()
}

fn lock() -> MutexGuard<'static, Option<Server>> {
    SERVER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// If the supervisor has gone, the next read ends the server.
fn tell(message: impl FnOnce(&World) -> FromServer) {
    if let Some(server) = lock().as_mut() {
        let _ = message(&server.world).send(&mut server.supervisor);
    }
}

fn send_direct(node: u32, message: &Direct) {
    tell(|_| FromServer::Peers(ToPeers::Send { node, data: rmp_serde::to_vec(message).unwrap_or_default().into() }));
}

impl Waiter {
    fn wake(self, status: Status, data: Vec<u8>) {
        unsafe extern "C" fn release(data: *mut c_void) {
            // SAFETY: it is the box made below, and the library releases it once.
            drop(unsafe { Box::from_raw(data.cast::<Vec<u8>>()) });
        }
        let bytes = data.as_ptr();
        let size = data.len();
        // SAFETY: the callback and its argument came together, and the bytes live until `release`.
        unsafe { (self.0)(status, bytes.cast(), size, self.1, Some(release), Box::into_raw(Box::new(data)).cast()) };
    }
}

/// # Safety
/// `first` must be null, or point to `count` values that outlive the result.
unsafe fn slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller vouches for it.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

unsafe extern "C" fn active<const ACTIVE: bool>(
    caller: *const Proc,
    _: *mut c_void,
    _: Option<Done>,
    _: *mut c_void,
) -> Status {
    // SAFETY: the library passes the caller's name.
    let rank = unsafe { (*caller).rank };
    tell(|world| world.active(rank, ACTIVE));
    library::OPERATION_SUCCEEDED
}

unsafe extern "C" fn abort(
    caller: *const Proc,
    _: *mut c_void,
    code: c_int,
    message: *const c_char,
    _: *const Proc,
    _: usize,
    done: Option<Done>,
    argument: *mut c_void,
) -> Status {
    // SAFETY: the library passes the caller's name.
    let rank = unsafe { (*caller).rank };
    // SAFETY: the library passes a C string or null.
    let message = if message.is_null() { c"" } else { unsafe { CStr::from_ptr(message) } };
    tell(|world| world.abort(rank, code, &message.to_string_lossy()));
    if let Some(done) = done {
        // SAFETY: the callback and its argument came together.
        unsafe { done(library::SUCCESS, argument) };
    }
    library::SUCCESS
}

unsafe extern "C" fn fence(
    members: *const Proc,
    count: usize,
    _: *const Info,
    _: usize,
    data: *const c_char,
    size: usize,
    deliver: Option<Deliver>,
    argument: *mut c_void,
) -> Status {
    // SAFETY: the library passes arrays with their lengths.
    let (members, data) = unsafe { (slice(members, count), slice(data.cast::<u8>(), size)) };
    let mut ranks: BTreeSet<u32> = members.iter().map(|member| member.rank).collect();
    if ranks.last().is_some_and(|&rank| rank >= library::FIRST_SPECIAL_RANK) {
        ranks.clear();
    }
    let tag: Bytes = ranks.iter().flat_map(|rank| rank.to_be_bytes()).collect::<Vec<u8>>().into();
    let nodes: BTreeSet<u32> = {
        let mut server = lock();
        let (Some(server), Some(deliver)) = (server.as_mut(), deliver) else { return library::NOT_SUPPORTED };
        server.fences.entry(tag.clone()).or_default().push_back(Waiter(deliver, argument));
        ranks.iter().filter_map(|&rank| server.rank_nodes.get(rank as usize).copied()).collect()
    };
    tell(|_| FromServer::Peers(ToPeers::Gather { tag, nodes: nodes.into_iter().collect(), data: data.into() }));
    library::SUCCESS
}

/// A local rank wants what one on another node has published.
unsafe extern "C" fn fetch(
    owner: *const Proc,
    _: *const Info,
    _: usize,
    deliver: Option<Deliver>,
    argument: *mut c_void,
) -> Status {
    // SAFETY: the library passes the owner's name.
    let rank = unsafe { (*owner).rank };
    let (node, id) = {
        let mut server = lock();
        let (Some(server), Some(deliver)) = (server.as_mut(), deliver) else { return library::NOT_SUPPORTED };
        let Some(&node) = server.rank_nodes.get(rank as usize) else { return library::NOT_FOUND };
        server.next_fetch = server.next_fetch.wrapping_add(1);
        server.fetches.insert(server.next_fetch, Waiter(deliver, argument));
        (node, server.next_fetch)
    };
    send_direct(node, &Direct::Ask { id, rank });
    library::SUCCESS
}

/// The token holds the node that asked and its number for the question.
unsafe extern "C" fn respond(status: Status, data: *const c_char, size: usize, token: *mut c_void) {
    // SAFETY: the library passes an array with its length.
    let data = unsafe { slice(data.cast::<u8>(), size) }.into();
    send_direct((token.addr() >> 32) as u32, &Direct::Answer { id: token.addr() as u32, status, data });
}
