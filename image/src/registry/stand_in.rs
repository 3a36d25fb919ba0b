//! A registry on loopback that misbehaves as a test tells it to.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::digest::Digest;
use crate::layer::tests::tar_of;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub target: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

pub struct Server {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// `answer` gives the whole response. The server lives as long as the tests.
    pub fn start(mut answer: impl FnMut(&Request) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let words: Vec<&str> = lines[0].split(' ').collect();
                let pairs = lines[1..].iter().filter_map(|line| line.split_once(": "));
                let headers = pairs.map(|(name, value)| (name.to_ascii_lowercase(), value.to_owned())).collect();
                let request = Request { method: words[0].into(), target: words[1].into(), headers };
                requests.lock().unwrap().push(request.clone());
                let _ = stream.write_all(&answer(&request));
                let _ = stream.shutdown(std::net::Shutdown::Both);
            }
        });
        server
    }

    pub fn requests_for(&self, part: &str) -> Vec<Request> {
        self.requests.lock().unwrap().iter().filter(|request| request.target.contains(part)).cloned().collect()
    }
}

/// `headers` are whole lines.
pub fn response(status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n", body.len());
    [head.as_bytes(), body].concat()
}

/// What a registry holds, by tag or digest.
#[derive(Clone, Default)]
pub struct Store(pub BTreeMap<String, Vec<u8>>);

impl Store {
    pub fn put(&mut self, bytes: Vec<u8>) -> Value {
        let digest = Digest::of(&bytes).to_string();
        let descriptor = json!({"digest": digest, "size": bytes.len()});
        self.0.insert(digest, bytes);
        descriptor
    }

    pub fn put_tagged(&mut self, tag: &str, manifest: &Value) -> Value {
        self.0.insert(tag.into(), manifest.to_string().into());
        self.put(manifest.to_string().into())
    }

    /// The layers are in the words of [`tar_of`].
    pub fn put_image(&mut self, tag: &str, layers: &[&str]) -> Value {
        let config = self.put(json!({"config": {"Env": ["A=b"], "Cmd": null}}).to_string().into());
        let layers: Vec<Value> = layers.iter().map(|words| self.put(tar_of(words))).collect();
        self.put_tagged(tag, &json!({"config": config, "layers": layers}))
    }

    pub fn answer(&self, request: &Request) -> Vec<u8> {
        let Some(bytes) = self.0.get(request.target.rsplit('/').next().unwrap()) else { return response(404, "", b"") };
        match request.header("range").trim_matches(|letter: char| !letter.is_ascii_digit()).parse() {
            Ok(start) => response(206, "", &bytes[start..]),
            Err(_) if request.method == "HEAD" => response(200, "", b""),
            Err(_) => response(200, "", bytes),
        }
    }

    pub fn serve(self) -> Server {
        Server::start(move |request| self.answer(request))
    }
}
