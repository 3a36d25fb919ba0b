use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use super::stand_in::{Server, Store, response};
use crate::layer::tests::tar_of;
use crate::{Digest, Name, Settings, Want};

struct User {
    home: TempDir,
    settings: Settings,
}

impl User {
    fn new(lines: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let settings = crate::settings::tests::within(home.path(), &format!("ENROOT_ALLOW_HTTP y\n{lines}"));
        fs::create_dir_all(&settings.user_folder).unwrap();
        Self { home, settings }
    }

    /// What the image has in /file, or why it cannot be had.
    fn pull(&self, server: &Server, rest: &str) -> String {
        let name = Name::parse(format!("{}#team/tool{rest}", server.address).as_ref(), Path::new("/")).unwrap();
        match crate::fetch(&self.settings, &name, Want::default(), &|_| {}) {
            Ok(image) => fs::read_to_string(image.lower(Path::new("")).unwrap().join("file")).unwrap(),
            Err(error) => error.to_string(),
        }
    }

    #[track_caller]
    fn is_refused(&self, server: &Server, rest: &str, phrase: &str) {
        let said = self.pull(server, rest);
        assert!(said.contains(phrase), "{said}");
        assert_eq!(glob_count(self.home.path(), "*.partial"), 0);
    }
}

fn glob_count(folder: &Path, pattern: &str) -> usize {
    let found = std::process::Command::new("find").arg(folder).args(["-name", pattern, "-printf", "x"]).output();
    found.unwrap().stdout.len()
}

fn one_image() -> Store {
    let mut store = Store::default();
    store.put_image("latest", &["file:pulled"]);
    store
}

fn layer_digest(words: &str) -> String {
    Digest::of(&tar_of(words)).to_string()
}

#[test]
fn a_layer_is_downloaded_once_whichever_images_have_it() {
    let mut store = Store::default();
    store.put_image("1", &["base", "file:one", "base"]);
    store.put_image("2", &["base", "file:two"]);
    let server = store.serve();
    let user = User::new("");
    assert_eq!([":1", ":2", ":1"].map(|tag| user.pull(&server, tag)), ["one", "two", "one"]);
    assert_eq!(server.requests_for(&layer_digest("base")).len(), 1);
    assert_eq!(server.requests_for("/blobs/").len(), 5, "three layers, and a configuration for each image");
    assert_eq!(crate::cached_names(&user.settings).len(), 2);
}

#[test]
fn an_index_gives_the_image_for_the_architecture() {
    let mut store = Store::default();
    let entries =
        [("unknown", "unknown"), ("windows", "arm64"), ("linux", "arm64"), ("linux", "amd64")].map(|(os, arch)| {
            let mut entry = store.put_image("-", &[&format!("file:{os}-{arch}")]);
            entry["platform"] = json!({"os": os, "architecture": arch});
            entry
        });
    store.put_tagged("latest", &json!({"manifests": entries}));
    let server = store.serve();
    let mut user = User::new("");
    for (architecture, expected) in [("aarch64", "linux-arm64"), ("x86_64", "linux-amd64")] {
        user.settings.set_architecture(architecture);
        assert_eq!(user.pull(&server, ""), expected);
    }
    user.settings.set_architecture("riscv64");
    user.is_refused(&server, "", "not built for linux/riscv64, only for windows/arm64, linux/arm64, linux/amd64");
}

#[test]
fn a_token_is_fetched_with_the_login_and_is_not_shown_to_the_store_of_layers() {
    let tokens = Server::start(|request| match request.header("authorization") {
        "Basic YW5uOnNlc2FtZQ==" => response(200, "", br#"{"access_token": "good"}"#),
        "" => response(200, "", br#"{"token": "anonymous"}"#),
        _ => response(401, "", b""),
    });
    let challenge = format!("www-authenticate: Bearer realm=\"http://{}/token\",service=\"lab\"\r\n", tokens.address);
    let store = one_image();
    let layers = store.clone().serve();
    let elsewhere = layers.address.clone();
    let server = Server::start(move |request| match request.header("authorization") {
        "Bearer good" if request.target.starts_with("/v2/") => {
            response(302, &format!("location: /moved{}\r\n", request.target), b"")
        }
        "Bearer good" if request.target.contains("/blobs/") => {
            response(307, &format!("location: http://{elsewhere}{}\r\n", request.target), b"")
        }
        "Bearer good" => store.answer(request),
        _ => response(401, &challenge, b""),
    });
    let user = User::new("");
    let credentials = user.settings.user_folder.join(".credentials");
    user.is_refused(&server, "", "or needs a login");
    fs::write(&credentials, "machine 127.0.0.1 login ann password wrong").unwrap();
    user.is_refused(&server, "", "refused the login ann");
    fs::write(&credentials, "machine 127.0.0.1 login ann password $(echo sesame)").unwrap();
    assert_eq!(user.pull(&server, ""), "pulled");
    assert_eq!(tokens.requests_for("?scope=repository%3Ateam%2Ftool%3Apull&service=lab").len(), 3);
    assert!(layers.requests_for("/blobs/").iter().map(|request| request.header("authorization")).eq(["", ""]));
}

#[test]
fn a_busy_registry_is_asked_again_and_a_broken_transfer_goes_on() {
    let store = one_image();
    let layer = layer_digest("file:pulled");
    let mut tries = 0;
    let server = Server::start(move |request| {
        let mut answer = store.answer(request);
        if request.target.ends_with(&layer) {
            tries += 1;
            match tries {
                1 => answer = response(503, "", b""),
                2 => answer.truncate(answer.len() - 1000),
                _ => {}
            }
        }
        answer
    });
    assert_eq!(User::new("").pull(&server, ""), "pulled");
    assert_eq!(server.requests_for(&layer_digest("file:pulled"))[2].header("range"), "bytes=1048-");
}

#[test]
fn the_jobs_proxy_is_used_unless_the_host_is_exempt() {
    let proxy = one_image().serve();
    let server = Store::default().serve();
    let mut user = User::new("");
    user.settings.environment.insert("http_proxy".into(), format!("http://ann:a%40b@{}", proxy.address).into());
    assert_eq!(user.pull(&server, ""), "pulled");
    assert_eq!(proxy.requests_for(&server.address)[0].header("proxy-authorization"), "Basic YW5uOmFAYg==");
    user.settings.environment.insert("no_proxy".into(), "other, 127.0.0.1".into());
    user.is_refused(&server, "", "the registry has no image");
}

#[test]
fn a_bad_image_is_refused_and_leaves_nothing_half_written() {
    let mut store = Store::default();
    store.put_image("escapes", &["file", "../outside"]);
    store.put_image("altered", &["file:true"]);
    store.0.insert(layer_digest("file:true"), tar_of("file:fake"));
    let swapped = store.put_image("-", &["file"])["digest"].as_str().unwrap().to_owned();
    store.0.insert(swapped.clone(), store.0["escapes"].clone());
    store.put_tagged("ancient", &json!({"schemaVersion": 1, "fsLayers": []}));
    store.put_tagged("odd", &json!({"config": {"digest": "sha256:../x", "size": 1}, "layers": []}));
    let packed = store.put(zstd::encode_all(&*tar_of(&format!("file:{}", "0".repeat(2 << 20))), 1).unwrap());
    let config = store.put(b"{}".to_vec());
    store.put_tagged("vast", &json!({"config": config, "layers": [packed]}));
    let server = store.serve();
    let user = User::new("TRESTLE_CACHE_SIZE 1M");
    user.is_refused(&server, ":absent", "the registry has no image");
    user.is_refused(&server, ":escapes", "\"../outside\" leads outside the image's root");
    user.is_refused(&server, ":altered", "wrong digest: a layer");
    user.is_refused(&server, &format!("@{swapped}"), "wrong digest: the manifest");
    user.is_refused(&server, ":ancient", "neither Docker's schema 2 nor OCI's");
    user.is_refused(&server, ":odd", "not a digest");
    user.is_refused(&server, ":vast", "is full: it may hold 1.0 MiB");
    assert!(crate::cached(&user.settings).unwrap().is_empty());
}
