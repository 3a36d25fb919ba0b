use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use tokio::time::timeout;

use super::*;
use crate::control::{self, Target};
use crate::node::FromNode;
use crate::{Batch, Request, Response, Submission, Wire};

fn soon() -> Option<Instant> {
    Some(Instant::now() + Duration::from_secs(30))
}

fn key() -> Key {
    Key::from_secret(b"one")
}

fn submission(script: Vec<u8>, arguments: usize) -> Request {
    let batch = Batch { script: script.into(), arguments: vec!["x".into(); arguments], ..Batch::default() };
    Request::Control(control::Request::Submit(Box::new(Submission { batch: Some(batch), ..Submission::default() })))
}

/// Sends back each frame, and gives them all with the error that ended them.
fn echo(mut channel: Channel) -> thread::JoinHandle<(Vec<Vec<u8>>, Error)> {
    thread::spawn(move || {
        let mut frames = Vec::new();
        loop {
            let frame = channel.receive_frame(soon()).map(<[u8]>::to_vec);
            match frame.and_then(|frame| channel.queue_frame(&frame).map(|()| frame)) {
                Ok(frame) => frames.push(frame),
                Err(error) => return (frames, error),
            }
        }
    })
}

/// What a listener made of one conversation whose bytes went through `edit`, and those bytes.
fn tapped(edit: fn(&mut [u8])) -> ((Vec<Vec<u8>>, Error), Vec<u8>) {
    let ((near, mut tap_in), (mut tap_out, far)) = (UnixStream::pair().unwrap(), UnixStream::pair().unwrap());
    let listener = echo(Channel::accept(far, &key()));
    let (mut back_in, mut back_out) = (tap_out.try_clone().unwrap(), tap_in.try_clone().unwrap());
    thread::spawn(move || {
        let _ = std::io::copy(&mut back_in, &mut back_out);
        back_out.shutdown(std::net::Shutdown::Write)
    });
    let tap = thread::spawn(move || {
        let (mut recording, mut buffer) = (Vec::new(), [0; 4096]);
        while let Ok(count @ 1..) = tap_in.read(&mut buffer) {
            if !recording.is_empty() {
                edit(&mut buffer[..count]);
            }
            recording.extend_from_slice(&buffer[..count]);
            tap_out.write_all(&buffer[..count]).unwrap();
        }
        let _ = tap_out.shutdown(std::net::Shutdown::Write);
        recording
    });
    let mut channel = Channel::dial(near, &key(), &[]).unwrap();
    channel.queue_frame(b"cancel job 7").unwrap();
    let _ = channel.receive_frame(soon());
    drop(channel);
    (listener.join().unwrap(), tap.join().unwrap())
}

#[test]
fn frames_of_any_size_cross_an_encrypted_channel() {
    let (near, far) = UnixStream::pair().unwrap();
    let listener = echo(Channel::accept(far, &key()));
    let mut channel = Channel::dial(near, &key(), &[]).unwrap();
    for size in [0, 1, 65_515, 65_516, 300_000] {
        let frame: Vec<u8> = (0..size).map(|index| index as u8).collect();
        channel.queue_frame(&frame).unwrap();
        assert_eq!(channel.receive_frame(soon()).unwrap(), frame);
    }
    drop(channel);
    assert!(matches!(listener.join().unwrap().1, Error::Closed));
}

#[test]
fn both_ends_see_a_wrong_key() {
    let (near, far) = UnixStream::pair().unwrap();
    let listener = echo(Channel::accept(far, &key()));
    let mut channel = Channel::dial(near, &Key::from_secret(b"another"), &[]).unwrap();
    assert!(matches!(channel.open(soon()), Err(Error::Authentication(_))));
    assert!(matches!(listener.join().unwrap(), (frames, Error::Authentication(_)) if frames.is_empty()));
}

#[test]
fn a_recording_is_unreadable_and_cannot_be_played_again() {
    let ((frames, _), recording) = tapped(|_| {});
    assert_eq!(frames, [b"cancel job 7"]);
    assert!(!recording.windows(6).any(|window| window == b"cancel"));

    let (mut near, far) = UnixStream::pair().unwrap();
    let listener = echo(Channel::accept(far, &key()));
    near.write_all(&recording).unwrap();
    assert!(matches!(listener.join().unwrap(), (frames, Error::Authentication(_)) if frames.is_empty()));
}

#[test]
fn a_changed_message_is_not_delivered() {
    let (heard, _) = tapped(|bytes| bytes[bytes.len() - 20] ^= 1);
    assert!(matches!(heard, (frames, Error::Authentication(_)) if frames.is_empty()));
}

#[test]
fn a_greeting_settles_protocol_version_and_mode() {
    let answer = |greeting: &[u8]| {
        let (mut near, far) = UnixStream::pair().unwrap();
        near.write_all(&[greeting, &[0; 32]].concat()).unwrap();
        Channel::accept(far, &key()).open(soon()).unwrap_err()
    };
    assert!(matches!(answer(b"GET / HTTP/1.1\r\n"), Error::Foreign));
    assert!(matches!(answer(b"Trestle\n\0\x09\0\x0a\x01"), Error::Version { oldest: 9, newest: 10 }));
    assert_eq!(answer(b"Trestle\n\0\x01\0\x0a\x02").to_string(), "the peer uses auth/munge, and this side auth/slurm");
    assert!(matches!(answer(b"Trestle\n\0\x01\0\x01\0"), Error::Authentication(_)));
}

#[test]
fn an_oversized_frame_is_refused_from_its_header() {
    let (mut near, far) = UnixStream::pair().unwrap();
    near.write_all(&u32::MAX.to_be_bytes()).unwrap();
    assert!(matches!(Channel::plain(far).receive_frame(soon()), Err(Error::TooLarge { limit: MAX_FRAME, .. })));
}

#[test]
fn a_key_that_others_can_read_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert!(Key::from_file(file.path()).err().unwrap().to_string().contains("fewer than 16 bytes"));
    std::fs::write(&file, vec![7; (1 << 20) + 1]).unwrap();
    assert!(Key::from_file(file.path()).err().unwrap().to_string().contains("more than 1048576 bytes"));
    std::fs::write(&file, [7; 32]).unwrap();
    assert!(Key::from_file(file.path()).is_ok());
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    assert!(Key::from_file(file.path()).err().unwrap().to_string().contains("open to all users"));
}

#[test]
fn a_socket_replaces_a_dead_one_but_not_a_live_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dead.sock");
    drop(std::os::unix::net::UnixListener::bind(&path).unwrap());
    let long = folder.path().join("x".repeat(120)).join("live.sock");
    for path in [path, long] {
        let _listener = local::Listener::bind(&path).unwrap();
        assert_eq!(local::Listener::bind(&path).err().map(|error| error.kind()), Some(io::ErrorKind::AddrInUse));
        assert_eq!(local::peer(&local::connect(&path).unwrap()).unwrap().0, nix::unistd::geteuid().as_raw());
    }
}

#[tokio::test]
async fn a_large_frame_waits_for_its_users_budget() {
    let (near, far) = UnixStream::pair().unwrap();
    let mut link = Link::open(Channel::plain(far)).await.unwrap();
    let budget = MemoryBudget::default();
    link.reader.share(budget.clone());
    let taken = budget.acquire(usize::MAX).await;
    let sender = thread::spawn(move || {
        let mut channel = Channel::plain(near);
        channel.queue_frame(b"small").and_then(|()| channel.queue_frame(&[0; 1 << 20])).unwrap();
        channel.drain(soon())
    });
    assert_eq!(link.reader.receive_frame().await.unwrap(), b"small");
    assert!(timeout(Duration::from_millis(50), link.reader.receive_frame()).await.is_err());
    drop(taken);
    assert_eq!(link.reader.receive_frame().await.unwrap().len(), 1 << 20);
    sender.join().unwrap().unwrap();
}

#[tokio::test]
async fn a_forwarder_vouches_for_commands_and_keeps_its_link() {
    let port = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = ("127.0.0.1".to_owned(), port.local_addr().unwrap().port());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sackd.sock");
    let dialer = Dialer::new(vec![address], Auth::Key(key()), Duration::from_secs(30));
    tokio::spawn(forward(local::Listener::bind(&path).unwrap(), dialer));
    let commands = tokio::task::spawn_blocking(move || {
        for _ in 0..2 {
            let mut channel = Channel::local(local::connect(&path).unwrap(), Label::default());
            // What follows an empty frame would be read as the next opening, if it were passed on.
            channel.queue_frame(&[]).unwrap();
            channel.queue(&Opening::Command { uid: 12_345, gid: 0, host: "forged".into() }).unwrap();
            assert_eq!(channel.receive_frame(soon()).unwrap(), b"");
            assert!(matches!(channel.receive_frame(soon()), Err(Error::Closed)));
        }
    });
    let socket = port.accept().await.unwrap().0.into_std().unwrap();
    let (mut link, peer, first) = Auth::Key(key()).accept(socket.into()).await.unwrap();
    let (uid, gid) = (nix::unistd::geteuid().as_raw(), nix::unistd::getegid().as_raw());
    let expected = Opening::Command { uid, gid, host: service::short_hostname() };
    assert_eq!((peer, &first), (Peer::KeyHolder, &expected));
    assert_eq!(link.reader.receive_frame().await.unwrap(), b"");
    link.writer.send_frame(&[]).await.unwrap();
    assert_eq!(link.reader.receive::<Opening>().await.unwrap(), expected);
    assert_eq!(link.reader.receive_frame().await.unwrap(), b"");
    link.writer.send_frame(&[]).await.unwrap();
    commands.await.unwrap();
}

#[test]
fn values_are_counted_without_decoding() {
    let count = |request: &Request| {
        let mut frame = Vec::new();
        request.encode_into(&mut frame).unwrap();
        count_values(&frame)
    };
    let few = count(&submission(vec![0x90], 1));
    assert_eq!(count(&submission(vec![0x90; 100_000], 1)), few);
    assert_eq!(count(&submission(vec![0x90], 70_001)), few + 70_000);
    let why = |job| Request::Control(control::Request::Why(Target { job, ..Target::default() }));
    assert_eq!([200, 60_000, u32::MAX].map(|job| count(&why(job))), [count(&why(1)); 3]);
}

#[test]
fn deep_nesting_is_refused_without_using_up_the_stack() {
    let mut frame = b"\x81\xa7Control\x81\xa3Why\x81\xa1x".to_vec();
    frame.extend([0x91; 100_000]);
    assert!(Request::decode(&frame).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn a_damaged_frame_is_an_error_or_a_whole_message(edits in prop::collection::vec(any::<(usize, u8)>(), 0..6), cut in 0..8usize) {
        let mut frame = Vec::new();
        submission(b"#!/bin/sh".to_vec(), 3).encode_into(&mut frame).unwrap();
        for (place, byte) in edits {
            let size = frame.len();
            frame[place % size] = byte;
        }
        frame.truncate(frame.len() - cut);
        prop_assert!(count_values(&frame) <= frame.len());
        let _ = (Response::decode(&frame), FromNode::decode(&frame), Opening::decode(&frame));
        if let Ok(request) = Request::decode(&frame) {
            let mut again = Vec::new();
            request.encode_into(&mut again).unwrap();
            prop_assert_eq!(Request::decode(&again).unwrap(), request);
        }
    }
}
