//! `cargo xtask tables`: which flags and feature gates each release of Kubernetes has, as its own programs say.
//!
//! Each program is started with a fault that ends it just after it has read its arguments. Only the scheduler keeps
//! running, on loopback, until it has been asked for its gates.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, process, thread};

use swc_tools::need;
use swc_tools::process::{Run, workspace};

use crate::Outcome;

const TABLE: &str = "src/distribution/rules/data/measured.txt";
const HEADING: &str = "# Written by `cargo xtask tables`, from the programs of each release that is named below.\n";

/// The last patch of each minor version that conda-forge has.
const RELEASES: [(u32, u32); 10] =
    [(22, 4), (23, 6), (24, 3), (25, 3), (29, 4), (30, 3), (31, 4), (32, 3), (33, 4), (34, 3)];
/// Earlier programs name their alpha and beta gates only.
const METRICS_SINCE: u32 = 26;

/// Each program, with the arguments that end it.
const PROGRAMS: [(&str, &str); 5] = [
    ("kubelet", "--exit-on-lock-contention --cert-dir=. --root-dir=. --container-runtime-endpoint=unix:///absent"),
    ("kube-apiserver", "--cert-dir=. --advertise-address=192.0.2.1"),
    ("kube-controller-manager", "--kubeconfig=/absent"),
    ("kube-scheduler", "--config=/absent"),
    ("kube-proxy", "--config=/absent"),
];

/// For each section and word, the minor versions that have it.
type Table = BTreeMap<&'static str, BTreeMap<String, BTreeSet<u32>>>;

pub fn run() -> Outcome {
    let scratch = env::temp_dir().join(format!("swc-tables.{}", process::id()));
    fs::create_dir(&scratch).map_err(|error| format!("cannot make {}: {error}", scratch.display()))?;
    let table = measure(&scratch);
    fs::remove_dir_all(&scratch).ok();
    fs::write(workspace().join(TABLE), text_of(&table?)).map_err(|error| format!("cannot write {TABLE}: {error}"))
}

fn measure(scratch: &Path) -> Outcome<Table> {
    let mut table = Table::new();
    for (minor, patch) in RELEASES {
        eprintln!("asking Kubernetes 1.{minor}.{patch}");
        let packages = ["server", "node"].map(|part| format!("kubernetes-{part}=1.{minor}.{patch}"));
        let prefix = need::conda_environment(&packages.each_ref().map(String::as_str)).ok_or("it needs micromamba")?;
        let ask = |program: &str, arguments: &str| {
            Command::new(prefix.join("bin").join(program))
                .args(arguments.split(' '))
                .current_dir(scratch)
                .run()
                .output()
        };
        let mut add = |section, word: String| table.entry(section).or_default().entry(word).or_default().insert(minor);
        for (program, ending) in PROGRAMS {
            let help = ask(program, "--help");
            // The log also names the flags that the help hides.
            for flag in flags(&help, &ask(program, &format!("{ending} -v=1"))) {
                add(program, flag);
            }
            for line in help.lines().filter_map(|line| line.split_once("=true|false (")) {
                add("gates", line.0.trim().trim_start_matches("kube:").to_owned());
            }
        }
        if minor < METRICS_SINCE {
            continue;
        }
        for line in metrics(&prefix.join("bin/kube-scheduler"), scratch)?.lines() {
            let Some(rest) = line.strip_prefix("kubernetes_feature_enabled{name=\"") else { continue };
            let name = rest.split('"').next().unwrap_or_default();
            let is_on = line.ends_with('1');
            add("gates", name.to_owned());
            let may_be_locked = !line.contains("ALPHA") && !line.contains("BETA");
            if may_be_locked
                && ask("kubelet", &format!("--config=/absent --feature-gates={name}={}", !is_on)).contains("is locked")
            {
                add("locked", format!("{name}={is_on}"));
            }
        }
    }
    Ok(table)
}

/// Each flag, followed by `:KIND` if its value is no free text.
fn flags(help: &str, log: &str) -> Vec<String> {
    let mut kinds = BTreeMap::new();
    for line in log.lines().filter_map(|line| line.split_once("FLAG: --")) {
        kinds.insert(line.1.split('=').next().unwrap_or_default().replace('_', "-"), "");
    }
    for line in help.lines() {
        let Some(rest) = line.get(6..).and_then(|rest| rest.strip_prefix("--")) else { continue };
        let mut words = rest.split(' ');
        let name = words.next().unwrap_or_default();
        let kind = match words.next().unwrap_or_default() {
            "" => ":switch",
            "int" | "int32" | "int64" | "uint" | "uint32" => ":number",
            "duration" => ":duration",
            _ => "",
        };
        kinds.insert(name.replace('_', "-"), kind);
    }
    kinds.into_iter().map(|(name, kind)| name + kind).collect()
}

/// The scheduler serves its metrics while it waits for an API server, here one that hangs up at once.
fn metrics(scheduler: &Path, scratch: &Path) -> Outcome<String> {
    let listen = || TcpListener::bind("127.0.0.1:0").and_then(|it| Ok((it.local_addr()?.port(), it)));
    let (api_port, api) = listen().map_err(|error| error.to_string())?;
    let (port, _) = listen().map_err(|error| error.to_string())?;
    thread::spawn(move || {
        for mut stream in api.incoming().flatten() {
            stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(b"HTTP/1.0 404 Not Found\r\n\r\n")).ok();
        }
    });
    let mut command = Command::new(scheduler);
    command.args([format!("--master=http://127.0.0.1:{api_port}"), format!("--secure-port={port}")]);
    command.args(["--bind-address=127.0.0.1", "--authorization-always-allow-paths=/metrics", "--leader-elect=false"]);
    command.current_dir(scratch).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| format!("cannot start the scheduler: {error}"))?;
    let url = format!("https://127.0.0.1:{port}/metrics");
    let ask = |_| {
        thread::sleep(Duration::from_millis(500));
        let answer = Command::new("curl").args(["-sk", "--noproxy", "*", &url]).run().stdout;
        answer.contains("kubernetes_feature_enabled").then_some(answer)
    };
    let answer = (0..120).find_map(ask);
    child.kill().and_then(|()| child.wait()).ok();
    answer.ok_or_else(|| format!("{} gave no metrics", scheduler.display()))
}

/// Words that the same versions have stand together, under `SECTION FIRST LAST`.
fn text_of(table: &Table) -> String {
    let mut text =
        format!("{HEADING}releases {}\n", RELEASES.map(|(minor, patch)| format!("{minor}.{patch}")).join(" "));
    for (section, words) in table {
        let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for (word, versions) in words {
            groups.entry(versions.first().zip(versions.last())).or_default().push(word);
        }
        for ((first, last), words) in groups.into_iter().filter_map(|(ends, words)| Some((ends?, words))) {
            text += &format!("{section} {first} {last}\n");
            let mut line = String::from(" ");
            for word in words {
                if line.len() + word.len() >= 120 {
                    text += &format!("{line}\n");
                    line.truncate(1);
                }
                line += &format!(" {word}");
            }
            text += &format!("{line}\n");
        }
    }
    text
}
