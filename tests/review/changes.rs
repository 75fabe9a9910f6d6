//! Whatever changes a byte of the output, `diff` reports.

use fastrand::Rng;
use swc_lab::{Project, assert_none, project};

use crate::diff::{diff, edited};
use crate::{manifest, run};

/// Each `«A¦B»` is a choice.
const MANIFEST: &str = r#"apiVersion: swc/v1
name: «demo¦demo¦other»
«¦prefix: site»
kubernetes: {«distribution: kubeadm, version: 1.34.3¦distribution: k3s, version: 1.34.3+k3s1», install: image}
network: {mesh: «wireguard¦routes», linkMtu: «1500¦1400»}
delivery: {executor: image«¦, baseUrl: https://example.org/a¦, baseUrl: https://example.org/b»}
secrets: {k: {build: true, trim: «false¦true»}}
pools: {p: {}, q: {title: «a¦b»}}
defaults:
  platform: «metal¦hetzner¦gcp»
  «¦arch: x86_64¦arch: aarch64»
  os: «debian¦ubuntu¦flatcar»
  labels: {«¦a: b¦a: c»}
  downloads: {/opt/a: {url: 'https://example.org/«a¦b»'}}
  files:
    /etc/uses: {content: "${{ secrets.k }}"}
    /etc/a: {content: "«${{ secrets.k }}¦${{ '${{' }} secrets.k }}¦a\r¦a\\r¦a¦a\n¦»", mode: '«0600¦0640»', owner: «daemon¦root»}
    /etc/b: {«source¦template»: b}
    /etc/c: {source: c}
    /etc/d: {«source¦template»: ../outside}
    «¦/etc/hosts: {content: a}¦/etc/sysctl.d/50-a.conf: {content: ''}»
  units: {«¦a.service: {masked: true}¦swc-node-bootstrap.service: {}»}
  run: {r: {command: [/bin/echo, "«a¦a\r¦a b¦1¦»"«¦, b»], repeat: «never¦on-change»}}
  cloudInit: {«¦timezone: UTC¦final_message: "a\r"¦final_message: "a\\r"¦final_message: 1.0»}
nodes:
  cp: {role: control-plane, addresses: [192.0.2.«10¦20»]}
  w: {addresses: [192.0.2.11], pools: [«¦p¦q¦p, q»]}
"#;
const TEXTS: [&[u8]; 7] =
    [b"a\n", b"a\r\n", b"a\\r\n", b"a", b"\xef\xbb\xbfa\n", b"${{ secrets.k }}", b"${{ node.name }}"];
const BYTES: [&[u8]; 6] = [b"a\xfe\n", b"a\xff\n", "a\u{fffd}\n".as_bytes(), b"a\\xff\n", b"\0\0\0a", b"\0\0\0b"];

/// The manifest with these choices.
fn manifest_with(choices: &[usize]) -> String {
    let mut parts = MANIFEST.split(['«', '»']);
    let mut text = parts.next().unwrap().to_owned();
    for choice in choices {
        let options: Vec<&str> = parts.next().unwrap().split('¦').collect();
        text += options[choice % options.len()];
        text += parts.next().unwrap();
    }
    text
}

/// Brings the secrets and the lock file of `new/` up to date, and gives the hashes of its output.
fn output(project: &Project) -> Option<String> {
    let script = r#"cd new; name=$(sed -n 's/^name: //p' cluster.yaml)
        if ! grep -qs "\"$name\"" cluster.lock; then
            h=$(printf %064d 0); u=https://example.org
            echo "{\"format\": 1, \"cluster\": \"$name\", \"hashes\": {\"$u/a\": \"$h\", \"$u/b\": \"$h\"}}" >cluster.lock
        fi
        mkdir -p secrets/$name; test -e secrets/$name/k || echo one >secrets/$name/k
        swc-gen secrets >&2; rm -rf out; swc-gen bundle --emit cloud-init,ignition,iso; cat out/SHA256SUMS"#;
    Some(project.sh(script)).filter(swc_lab::Ran::success).map(|ran| ran.stdout)
}

#[test]
fn whenever_an_output_byte_differs_diff_reports_a_change() {
    let setting = |name: &str, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let mut rng = Rng::with_seed(setting("SWC_SEED", 1));
    let project = project!();
    project.write("new/b", "a").write("new/c", "a").write("outside", "a");
    let mut choices = vec![0; MANIFEST.matches('«').count()];
    let mut before = output(project.write("new/cluster.yaml", manifest_with(&choices))).unwrap();
    let (mut missed, mut differing) = (Vec::new(), 0);
    for _ in 0..setting("SWC_MUTANTS", 100) {
        project.sh("rm -rf old; mkdir old; cp -r new outside old; swc-gen golden new/cluster.yaml old/golden").ok();
        let kept = choices.clone();
        let edit = |script: &str| drop(project.sh(&format!("cd new; {script}")));
        match rng.u8(..16) {
            0 => drop(project.write("new/b", rng.choice(TEXTS).unwrap())),
            1 => drop(project.write("new/c", rng.choice(BYTES).unwrap())),
            2 => drop(project.write("outside", rng.choice(TEXTS).unwrap())),
            3 => edit(&format!("for k in secrets/*/k; do echo {} >$k; done", rng.u8(..))),
            4 => edit(&format!(
                "swc-gen secrets --rotate {}",
                rng.choice(["worker-token", "agent-token", "wireguard-w.key"]).unwrap()
            )),
            5 => edit(&format!(r#"sed -i -E 's/(org\/.": ")./\1{}/' cluster.lock"#, rng.u8(..10))),
            6 => edit(&format!(r"sed -i -E '0,/\.[0-9]+\.0\/24/s//.{}.0\/24/' cluster.lock", rng.u8(9..))),
            7 => edit(&format!(
                "rm secrets/*/{}",
                rng.choice(["node-password-w", "controller-token", "server-token"]).unwrap()
            )),
            _ => choices[rng.usize(..kept.len())] += 1,
        }
        let Some(after) = output(project.write("new/cluster.yaml", manifest_with(&choices))) else {
            project.sh("rm -rf new; cp -r old/new old/outside .").ok();
            choices = kept;
            continue;
        };
        let carriers = |sums: &str| sums.lines().filter(|line| !line.ends_with("index.json")).collect::<String>();
        let sides = [("old/new/cluster.yaml", before != after), ("old/golden", carriers(&before) != carriers(&after))];
        for (old, _) in sides.into_iter().filter(|(_, differs)| *differs) {
            let ran = run(&project, &format!("diff {old} new/cluster.yaml"));
            if !ran.stdout.lines().any(|line| line.starts_with(['+', '-']))
                && !ran.stdout.contains("(new)")
                && !ran.stdout.contains("(removed)")
            {
                missed.push(format!(
                    "{old}: {}",
                    project.sh("diff -ra -x out old/new new; diff old/outside outside").output()
                ));
            }
        }
        differing += usize::from(before != after);
        before = after;
    }
    assert_none(missed);
    assert!(differing > 50, "{differing}");
}

#[test]
fn an_odd_byte_hides_no_line() {
    let project = manifest("nodes: {a: {files: {/etc/a: {source: a}}}}\n");
    let changed = |old: &[u8], new: &[u8]| {
        project.write("a", old).sh("swc-gen golden golden").ok();
        run(project.write("a", new), "diff golden").exits(1)
    };
    changed(b"#!/bin/sh\ntrue\n", b"#!/bin/sh\n# caf\xe9\nrm -r /srv\n").says("-true\n+# caf\\xe9\n+rm -r /srv\n");
    changed(b"a\\r\n", b"a\r\n").says("-a\\r\n+a\\r\n\\ The escapes in the line above stand for single bytes");
    changed(b"a\n", &[0xff; 64]).says("+(binary, 64 bytes");
}

#[test]
fn a_changed_step_shows_its_field() {
    let hash = |digit: &str| digit.repeat(64);
    let node =
        format!("nodes: {{a: {{downloads: {{/opt/a: {{url: 'https://example.org/a', sha256: {}}}}}}}}}\n", hash("a"));
    let text = diff(&edited(&node, &[(&hash("a"), &hash("b"))]));
    let line =
        |mark: &str, digit: &str| format!("{mark}step main \"download /opt/a\" fetch.pins[].sha256: {}\n", hash(digit));
    assert!(text.contains(&format!("@@ INDEX @@\n{}{}\n", line("-", "a"), line("+", "b"))), "{text}");
}

#[test]
fn a_new_node_is_compared_with_its_nearest_sibling() {
    let nodes =
        "pools: {web: {packages: [nginx], sysctls: {vm.swappiness: 1}}}\nnodes:\n  db: {}\n  web-1: {pools: [web]}\n";
    let more = "  web-2: {pools: [web]}\n  web-3: {pools: [web], files: {/etc/odd: {content: \"a\\n\"}}}\n  db:";
    let text = diff(&edited(nodes, &[("  db:", more)]));
    assert!(text.contains("New web-2, the same as web-1\n"), "{text}");
    let odd =
        "New web-3, compared with web-1\n@@ INDEX @@\n+file 0644 root:root /etc/odd\n@@ /etc/odd (new) @@\n+a\n\n";
    assert!(text.contains(odd), "{text}");
}
