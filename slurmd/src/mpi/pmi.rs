//! A server for PMI-1 and PMI-2, on a socket that each task inherits.
//!
//! Every node keeps the whole table of keys. What was put since the last barrier is gathered from all nodes at the next.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use proto::Bytes;
use proto::stream::{FromPeers, ToPeers, ToStep};
use proto::transport::{self, Channel};

use super::pmi_wire::{self, Request, Version};
use super::{FromServer, World};

const LONGEST_VALUE: usize = 1024;
const LONGEST_MESSAGE: usize = 1 << 20;
/// A node's puts between two barriers travel in one frame.
const MOST_PUT_BYTES: usize = 16 << 20;
const MAPPING_KEY: &str = "PMI_process_mapping";

#[derive(Default)]
struct Client {
    rank: u32,
    version: Version,
    input: Vec<u8>,
    output: String,
    /// A request that cannot be answered yet.
    waiting: Option<Request>,
}

struct Server {
    world: World,
    clients: Vec<Client>,
    table: HashMap<String, String>,
    node_attributes: HashMap<String, String>,
    /// Keys and values, each ended by a zero byte: those put here, and those that are arriving.
    new_puts: Vec<u8>,
    gathered: Vec<u8>,
    in_barrier: usize,
    outbox: Vec<FromServer>,
}

/// Serves until the supervisor closes its socket. `sockets` has one for each task.
pub fn serve(world: World, supervisor: UnixStream, sockets: Vec<UnixStream>) -> transport::Result<()> {
    let mut supervisor = Channel::plain(supervisor);
    let mut server = Server::new(world);
    let mut sockets: Vec<Option<UnixStream>> = sockets.into_iter().map(Some).collect();
    loop {
        server.outbox.drain(..).try_for_each(|message| message.send(&mut supervisor))?;
        for (client, socket) in server.clients.iter_mut().zip(&mut sockets) {
            let output = std::mem::take(&mut client.output);
            socket
                .take_if(|socket| socket.write_all(output.as_bytes()).is_err() || client.input.len() > LONGEST_MESSAGE);
        }
        for index in readable(&supervisor, &sockets) {
            let Some(slot) = sockets.get_mut(index) else {
                supervisor.fill()?;
                while let Some(ToStep::Peers(message)) = supervisor.take()? {
                    server.hear_peers(message);
                }
                continue;
            };
            let mut buffer = [0; 8192];
            match slot.as_mut().map(|socket| socket.read(&mut buffer)) {
                Some(Ok(size @ 1..)) => server.hear(index, &buffer[..size]),
                _ => *slot = None,
            }
        }
    }
}

/// Waits, and gives places in `sockets`; one past the end is the supervisor.
fn readable(supervisor: &Channel, sockets: &[Option<UnixStream>]) -> Vec<usize> {
    let open = sockets.iter().enumerate().filter_map(|(index, socket)| Some((index, socket.as_ref()?.as_fd())));
    let all = open.chain([(sockets.len(), supervisor.as_fd())]);
    let (places, mut polled): (Vec<_>, Vec<_>) =
        all.map(|(index, it)| (index, PollFd::new(it, PollFlags::POLLIN))).unzip();
    let _ = poll(&mut polled, PollTimeout::NONE);
    places.into_iter().zip(polled).filter(|(_, polled)| polled.any() != Some(false)).map(|(index, _)| index).collect()
}

impl Server {
    fn new(world: World) -> Self {
        let variables = |rank| {
            let entries =
                [format!("PMI_RANK={rank}"), format!("PMI_SIZE={}", world.size()), format!("PMI_JOBID={}", world.name)];
            entries.map(Bytes::from).to_vec()
        };
        // Without a mapping, a library compares host names.
        let mapping =
            Some(pmi_wire::process_mapping(&world.rank_nodes())).filter(|mapping| mapping.len() < LONGEST_VALUE);
        Self {
            clients: world.local_ranks().iter().map(|&rank| Client { rank, ..Client::default() }).collect(),
            table: mapping.map(|mapping| (MAPPING_KEY.to_owned(), mapping)).into_iter().collect(),
            node_attributes: HashMap::new(),
            new_puts: Vec::new(),
            gathered: Vec::new(),
            in_barrier: 0,
            outbox: vec![FromServer::Ready(world.local_ranks().iter().map(variables).collect())],
            world,
        }
    }

    fn hear(&mut self, index: usize, bytes: &[u8]) {
        let Some(client) = self.clients.get_mut(index) else { return };
        client.input.extend_from_slice(bytes);
        loop {
            let client = &mut self.clients[index];
            let Some(request) = Request::take(&mut client.input, client.version) else { return };
            if let command @ ("init" | "finalize") = request.get("cmd") {
                self.outbox.push(self.world.active(client.rank, command == "init"));
            }
            match client.version {
                Version::One => self.answer_pmi1(index, request),
                Version::Two => self.answer_pmi2(index, request),
            }
        }
    }

    fn answer_pmi1(&mut self, index: usize, request: Request) {
        let size = self.world.size().to_string();
        let part = self.world.part.to_string();
        let name = self.world.name.clone();
        let longest = LONGEST_VALUE.to_string();
        let wants_pmi2 = request.get("pmi_version") == "2";
        let value = self.table.get(request.get("key")).cloned();
        let (command, pairs): (&str, &[(&str, &str)]) = match request.get("cmd") {
            "init" if wants_pmi2 => ("response_to_init", &[("rc", "0"), ("pmi_version", "2"), ("pmi_subversion", "0")]),
            "init" => ("response_to_init", &[("rc", "0"), ("pmi_version", "1"), ("pmi_subversion", "1")]),
            "get_maxes" => {
                ("maxes", &[("rc", "0"), ("kvsname_max", "256"), ("keylen_max", "64"), ("vallen_max", &longest)])
            }
            "get_appnum" => ("appnum", &[("rc", "0"), ("appnum", &part)]),
            "get_universe_size" => ("universe_size", &[("rc", "0"), ("size", &size)]),
            "get_my_kvsname" => ("my_kvsname", &[("rc", "0"), ("kvsname", &name)]),
            "put" => ("put_result", &[("rc", self.put(&request))]),
            "get" => match &value {
                Some(value) => ("get_result", &[("rc", "0"), ("value", value)]),
                None => ("get_result", &[("rc", "-1"), ("msg", "key_not_found")]),
            },
            "barrier_in" => return self.enter_barrier(index, request),
            "finalize" => ("finalize_ack", &[("rc", "0")]),
            "abort" => {
                return self.abort(index, request.get("exitcode").parse().unwrap_or(1), request.get("error_msg"));
            }
            "publish_name" => ("publish_result", &[("info", "not_supported"), ("rc", "-1")]),
            "unpublish_name" => ("unpublish_result", &[("info", "not_supported"), ("rc", "-1")]),
            "lookup_name" => ("lookup_result", &[("info", "not_supported"), ("rc", "-1")]),
            // A spawn is a request of many lines, the first of which says so.
            "" if request.get("mcmd") == "spawn" => ("spawn_result", &[("rc", "-1")]),
            "" => return,
            _ => ("unknown_command", &[("rc", "-1")]),
        };
        let client = &mut self.clients[index];
        client.output += &pmi_wire::format(Version::One, &[&[("cmd", command)], pairs].concat());
        if wants_pmi2 {
            client.version = Version::Two;
        }
    }

    fn answer_pmi2(&mut self, index: usize, request: Request) {
        let size = self.world.size().to_string();
        let key = request.get("key");
        match request.get("cmd") {
            "fullinit" => {
                let rank = self.clients[index].rank.to_string();
                let part = self.world.part.to_string();
                let place = [("rank", rank.as_str()), ("size", &size), ("appnum", &part)];
                let rest =
                    [("pmi-version", "2"), ("pmi-subversion", "0"), ("debugged", "FALSE"), ("pmiverbose", "FALSE")];
                self.reply(index, &request, "0", &[&place[..], &rest].concat());
            }
            "job-getid" => self.reply(index, &request, "0", &[("jobid", &self.world.name.clone())]),
            "kvs-put" => {
                let status = self.put(&request);
                self.reply(index, &request, status, &[]);
            }
            "kvs-fence" => self.enter_barrier(index, request),
            "kvs-get" => self.reply_with(index, &request, self.table.get(key).cloned()),
            "info-getjobattr" => {
                let value = match key {
                    "universeSize" => Some(size),
                    MAPPING_KEY => self.table.get(key).cloned(),
                    _ => None,
                };
                self.reply_with(index, &request, value);
            }
            "info-putnodeattr" => {
                self.node_attributes.insert(key.to_owned(), request.get("value").to_owned());
                self.reply(index, &request, "0", &[]);
                for index in 0..self.clients.len() {
                    let woken = self.clients[index]
                        .waiting
                        .take_if(|it| it.get("cmd") == "info-getnodeattr" && it.get("key") == key);
                    if let Some(request) = woken {
                        self.answer_pmi2(index, request);
                    }
                }
            }
            "info-getnodeattr" => match self.node_attributes.get(key).cloned() {
                None if request.get("wait").eq_ignore_ascii_case("TRUE") => self.clients[index].waiting = Some(request),
                value => self.reply_with(index, &request, value),
            },
            "finalize" => self.reply(index, &request, "0", &[]),
            "abort" => self.abort(index, 1, request.get("msg")),
            _ => self.reply(index, &request, "-1", &[("errmsg", "not supported")]),
        }
    }

    fn reply(&mut self, index: usize, request: &Request, status: &str, pairs: &[(&str, &str)]) {
        let command = format!("{}-response", request.get("cmd"));
        let mut all = vec![("cmd", command.as_str())];
        if !request.get("thrid").is_empty() {
            all.push(("thrid", request.get("thrid")));
        }
        all.extend([("rc", status)].iter().chain(pairs));
        self.clients[index].output += &pmi_wire::format(Version::Two, &all);
    }

    fn reply_with(&mut self, index: usize, request: &Request, value: Option<String>) {
        match value {
            Some(value) => self.reply(index, request, "0", &[("found", "TRUE"), ("value", &value)]),
            None => self.reply(index, request, "0", &[("found", "FALSE")]),
        }
    }

    /// Gives the status to answer with.
    fn put(&mut self, request: &Request) -> &'static str {
        let (key, value) = (request.get("key"), request.get("value"));
        if self.new_puts.len() > MOST_PUT_BYTES || key.contains('\0') || value.contains('\0') {
            return "-1";
        }
        self.table.insert(key.to_owned(), value.to_owned());
        self.new_puts.extend([key.as_bytes(), b"\0", value.as_bytes(), b"\0"].concat());
        "0"
    }

    fn abort(&mut self, index: usize, code: i32, message: &str) {
        self.outbox.push(self.world.abort(self.clients[index].rank, code, message));
    }

    fn enter_barrier(&mut self, index: usize, request: Request) {
        self.clients[index].waiting = Some(request);
        self.in_barrier += 1;
        if self.in_barrier < self.clients.len() {
            return;
        }
        self.in_barrier = 0;
        let data = std::mem::take(&mut self.new_puts).into();
        if self.world.nodes.len() > 1 {
            self.outbox.push(FromServer::Peers(ToPeers::Gather { tag: "pmi".into(), nodes: Vec::new(), data }));
        } else {
            self.leave_barrier();
        }
    }

    fn hear_peers(&mut self, message: FromPeers) {
        let FromPeers::Gathered { data, last, .. } = message else { return };
        self.gathered.extend_from_slice(&data);
        if last {
            let gathered = std::mem::take(&mut self.gathered);
            let mut words = gathered.split(|&byte| byte == 0).map(|word| String::from_utf8_lossy(word).into_owned());
            self.table.extend(std::iter::from_fn(|| words.next().zip(words.next())));
            self.leave_barrier();
        }
    }

    fn leave_barrier(&mut self) {
        for index in 0..self.clients.len() {
            let client = &mut self.clients[index];
            match (client.waiting.take(), client.version) {
                (Some(_), Version::One) => client.output += "cmd=barrier_out rc=0\n",
                (Some(request), Version::Two) => self.reply(index, &request, "0", &[]),
                (None, _) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proto::stream::Exchange;

    use super::*;

    /// Ranks 0 and 1 are on the first node, and rank 2 on the second.
    fn servers() -> [Server; 2] {
        let nodes = vec![("a".to_owned(), vec![0, 1]), ("b".to_owned(), vec![2])];
        [0, 1].map(|here| Server::new(World { name: "5.0".into(), nodes: nodes.clone(), here, ..World::default() }))
    }

    fn ask(server: &mut Server, index: usize, text: &str) -> String {
        server.hear(index, text.as_bytes());
        std::mem::take(&mut server.clients[index].output)
    }

    fn second(text: &str) -> String {
        format!("{:<6}{text}", text.len())
    }

    fn exchange(servers: &mut [Server; 2]) {
        let mut exchange = Exchange::new(2);
        for from in 0..2 {
            for message in std::mem::take(&mut servers[from as usize].outbox) {
                if let FromServer::Peers(message) = message {
                    exchange.route(from, message, |node, message| servers[node as usize].hear_peers(message));
                }
            }
        }
    }

    #[test]
    fn a_put_reaches_every_node_at_the_barrier_in_either_version() {
        let mut servers = servers();
        let [a, b] = &mut servers;
        assert_eq!(ask(a, 0, "cmd=put kvsname=5.0 key=k value=x; y\ncmd=barrier_in\n"), "cmd=put_result rc=0\n");
        assert_eq!(ask(a, 1, "cmd=barrier_in\n"), "");
        assert!(ask(b, 0, "cmd=init pmi_version=2 pmi_subversion=0\n").contains("pmi_version=2"));
        assert!(ask(b, 0, &second("cmd=fullinit;")).contains("rank=2;size=3;"));
        assert_eq!(ask(b, 0, &second("cmd=kvs-get;key=k;")), second("cmd=kvs-get-response;rc=0;found=FALSE;"));
        assert_eq!(ask(b, 0, &second("cmd=kvs-fence;thrid=9;")), "");

        exchange(&mut servers);
        let [a, b] = &mut servers;
        assert_eq!(ask(a, 0, ""), "cmd=barrier_out rc=0\n");
        assert_eq!(ask(b, 0, ""), second("cmd=kvs-fence-response;thrid=9;rc=0;"));
        assert_eq!(
            ask(b, 0, &second("cmd=kvs-get;key=k;")),
            second("cmd=kvs-get-response;rc=0;found=TRUE;value=x;; y;")
        );
        let mapping = ask(a, 0, "cmd=get kvsname=5.0 key=PMI_process_mapping\n");
        assert_eq!(mapping, "cmd=get_result rc=0 value=(vector,(0,1,2),(1,1,1))\n");
    }

    #[test]
    fn a_task_can_wait_for_a_neighbours_attribute() {
        let [mut a, _] = servers();
        [0, 1].into_iter().for_each(|index| drop(ask(&mut a, index, "cmd=init pmi_version=2\n")));
        assert_eq!(ask(&mut a, 1, &second("cmd=info-getnodeattr;key=shm;wait=TRUE;")), "");
        ask(&mut a, 0, &second("cmd=info-putnodeattr;key=shm;value=v;"));
        assert_eq!(ask(&mut a, 1, ""), second("cmd=info-getnodeattr-response;rc=0;found=TRUE;value=v;"));
    }

    #[test]
    fn an_abort_is_passed_on_with_its_status() {
        let [_, mut b] = servers();
        ask(&mut b, 0, "cmd=abort exitcode=7\n");
        assert_eq!(b.outbox.last(), Some(&FromServer::Abort { rank: 2, code: 7, message: String::new() }));
    }
}
