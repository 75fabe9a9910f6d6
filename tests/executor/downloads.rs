//! Downloads from servers that misbehave.

use std::io::Write;
use std::net::TcpListener;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;
use swc_lab::{Ca, Daemon, LOOPBACK, Response, Run, Server, free_port, sha256, wait_until};

use crate::support::{Bundle, Member, Scratch, tarball, unpack};

const BODY: &str = "#!/bin/sh\necho pinned\n";
const PATH: &str = "/opt/tool";

fn fetching(url: &str) -> Bundle {
    Bundle::new().fetch(PATH, url, BODY)
}

fn whole() -> Response {
    Response::new(200, BODY)
}

#[track_caller]
fn assert_fails(url: &str, options: &[&str], code: i32, cause: &str) {
    let scratch = Scratch::new();
    scratch.apply(&fetching(url), &[&["--patience", "0"], options].concat()).exits(code).says(cause).says("help:");
    let task = &scratch.status()["tasks"][0];
    assert_eq!((&task["state"], &task["step"]), (&json!("failed"), &json!("fetch /opt/tool")));
    assert!(task["fault"]["cause"].as_str().unwrap().contains(cause), "{task}");
    assert_eq!(task["fault"]["final"], code == 3);
    assert!(!scratch.tree().keys().any(|path| path.starts_with("/opt/") || path.ends_with("/done")));
}

#[test]
fn passing_faults_end_in_success() {
    let server = Server::http((LOOPBACK, 0));
    let moved = Response::new(302, "elsewhere").header("Location", &server.file("/real", BODY));
    for first in
        [Response::new(500, "oops"), Response::new(404, ""), whole().cut_after(4), whole().stall_after(4), moved]
    {
        let scratch = Scratch::new();
        scratch.apply(&fetching(&server.script("/tool", vec![first, whole()])), &["--patience", "5"]).ok();
        assert_eq!(scratch.tree()[PATH], format!("0755 {BODY}"));
    }
}

#[test]
fn a_server_that_refuses_at_first_is_waited_for() {
    let (scratch, port) = (Scratch::new(), free_port(LOOPBACK));
    let path = scratch.keep(&fetching(&format!("http://{LOOPBACK}:{port}/tool")).pack());
    let executor = Daemon::start(scratch.command(&[], &["apply", &path]), &scratch.beside("log"));
    wait_until("the executor waits", || scratch.status()["state"] == "waiting");
    assert!(executor.log().contains("the connection was refused"), "{}", executor.log());
    let server = Server::http((LOOPBACK, port));
    server.file("/tool", BODY);
    scratch.swc_boot(&["status", "--wait", "--json"]).exits(0).says("\"state\": \"done\"");
    assert_eq!(scratch.read(PATH), BODY);
}

#[test]
fn retry_after_is_obeyed_as_seconds_and_as_a_date_on_another_clock() {
    let server = Server::http((LOOPBACK, 0));
    let busy = Response::new(429, "");
    let dated = busy
        .clone()
        .header("Date", "Sat, 31 Dec 1994 23:59:59 GMT")
        .header("Retry-After", "Sun, 01 Jan 1995 00:00:01 GMT");
    for first in [busy.header("Retry-After", "2"), dated] {
        let (url, started) = (server.script("/tool", vec![first, whole()]), Instant::now());
        Scratch::new().apply(&fetching(&url), &[]).exits(0).says("HTTP 429");
        assert!(started.elapsed() >= Duration::from_secs(2));
    }
}

#[test]
fn lasting_faults_name_their_cause_and_install_nothing() {
    let server = Server::http((LOOPBACK, 0));
    for (response, code, cause) in [
        (Response::new(404, ""), 1, "HTTP 404"),
        (Response::new(403, ""), 3, "HTTP 403"),
        (whole().cut_after(4), 1, "the body was cut short"),
        (whole().stall_after(4), 1, "stalled"),
        (Response::new(200, "other bytes"), 3, &*format!("its SHA-256 is {}", sha256("other bytes"))),
        (Response::new(302, "").header("Location", "/tool"), 1, "too many redirects"),
        (Response::new(302, "").header("Location", "file:///nowhere"), 3, "not one to follow"),
    ] {
        assert_fails(&server.script("/tool", vec![response]), &[], code, cause);
    }
    let untrusted = Server::https((LOOPBACK, 0), &Ca::new("stranger"));
    assert_fails(&untrusted.file("/tool", BODY), &[], 1, "the certificate is not trusted");
}

#[test]
fn downloads_that_follow_each_other_run_side_by_side_and_each_only_once() {
    let (scratch, server) = (Scratch::new(), Server::http((LOOPBACK, 0)));
    let arrivals = Arc::new((Mutex::new(0), Condvar::new()));
    let mut bundle = Bundle::new();
    for name in ["/a", "/b", "/c"] {
        let arrivals = arrivals.clone();
        // No request is served until all three have come.
        server.route(name, move |_| {
            let (count, changed) = &*arrivals;
            *count.lock().unwrap() += 1;
            changed.notify_all();
            let waited = changed.wait_timeout_while(count.lock().unwrap(), Duration::from_secs(20), |count| *count < 3);
            Response::new(if waited.unwrap().1.timed_out() { 403 } else { 200 }, name)
        });
        bundle = bundle.fetch(&format!("/opt{name}"), &server.url(name), name);
    }
    scratch.apply(&bundle, &[]).ok();
    assert_eq!(["/opt/a", "/opt/b", "/opt/c"].map(|path| scratch.read(path)), ["/a", "/b", "/c"]);
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_download_that_ran_ahead_changes_nothing_before_its_turn() {
    let (scratch, server) = (Scratch::new(), Server::http((LOOPBACK, 0)));
    let bundle = Bundle::new()
        .fetch("/opt/a", &server.file("/a", "a"), "a")
        .fetch("/opt/b", &server.file("/b", "forged"), "b")
        .fetch("/opt/c", &server.file("/c", "c"), "c");
    scratch.apply(&bundle, &[]).exits(3).says("fetch /opt/b").says("wrong hash");
    let is_download = |path: &String| path.starts_with("/opt/") || path.contains("/prefetched/");
    assert_eq!(scratch.everything().into_keys().filter(is_download).collect::<Vec<_>>(), ["/opt/a"]);

    server.file("/b", "b");
    scratch.apply(&bundle, &[]).ok();
    assert_eq!(["/opt/b", "/opt/c"].map(|path| scratch.read(path)), ["b", "c"]);
}

#[test]
fn an_endless_body_is_cut_off() {
    let listener = TcpListener::bind((LOOPBACK, 0)).unwrap();
    let url = format!("http://{}/tool", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        while socket.write_all(&[0; 1 << 16]).is_ok() {}
    });
    assert_fails(&url, &["--max-download", "2"], 3, "too large or does not end: the limit is 2 MiB");
}

#[test]
fn the_plans_proxy_is_used_with_its_secret() {
    let (proxy, origin) = (Server::http((LOOPBACK, 0)), Server::http((LOOPBACK, 0)));
    proxy.file(&origin.url("/tool"), BODY);
    let mut bundle = fetching(&origin.url("/tool")).secret("proxy", "hunter2");
    bundle.plan["environment"] =
        json!({"http_proxy": format!("http://me:${{{{ secrets.proxy }}}}@{}", proxy.address())});
    Scratch::new().apply(&bundle, &["--patience", "0"]).ok();
    assert_eq!(proxy.requests()[0].headers["proxy-authorization"], "Basic bWU6aHVudGVyMg==");
    assert_eq!(origin.hits("/*"), 0);
}

#[test]
fn a_bundle_from_a_url_must_match_its_pin_and_is_fetched_once() {
    let (scratch, server) = (Scratch::new(), Server::http((LOOPBACK, 0)));
    let mut bundle = Bundle::new().secret("key", "hunter2").render("/etc/key", "${{ secrets.key }}");
    bundle.files.remove("/etc/swc/secrets/key");
    let archive = bundle.pack();
    let (url, pin) = (server.file("/bundle", &archive), sha256(&archive));
    scratch.swc_boot(&["apply", &url]).exits(2).says("--sha256");
    scratch.swc_boot(&["apply", &url, "--sha256", &sha256("other")]).exits(3).says("wrong hash");
    scratch.swc_boot(&["apply", &url, "--sha256", &pin]).exits(3).says("/etc/swc/secrets/key is missing");
    assert!(scratch.everything().is_empty());

    scratch.write("/etc/swc/secrets/key", "hunter2");
    for _ in 0..2 {
        scratch.command(&[], &["apply", &url, "--sha256", &pin]).run().ok();
    }
    assert_eq!(server.hits("/bundle"), 3);
    let tree = scratch.tree();
    assert_eq!([&*tree["/etc/key"], &tree["/etc/swc/secrets/key"]], ["0600 hunter2"; 2]);
}

#[test]
fn an_archive_stays_inside_its_folder() {
    let server = Server::http((LOOPBACK, 0));
    let good = Member::program("good", "");
    for (archive, cause) in [
        (tarball(&[good.clone(), Member::program("../escaped", "")]), "leads outside /opt/kit"),
        (tarball(&[good.clone(), Member::Link("up", "../../..")]), "leads outside the root"),
        (tarball(&[Member::Link("etc", "/etc"), Member::program("etc/escaped", "")]), "lies under a link"),
        (tarball(&[good, Member::HardLink("twin", "absent")]), "no earlier member"),
        (b"plain text".to_vec(), "not a whole tar.gz"),
    ] {
        let scratch = Scratch::new();
        let step = unpack("/opt/kit", &server.file("/kit", &archive), &archive, 0);
        scratch.apply(&Bundle::new().step("kit", step), &[]).exits(3).says(cause);
        assert!(!scratch.tree().keys().any(|path| path.starts_with("/opt/kit/") || path.contains("escaped")));
    }
}
