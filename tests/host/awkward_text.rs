//! Users' text stays text, through the compiler, a real cloud-init or Ignition, the executor and a real systemd.

use serde_json::{Map, Value, json};
use swc_lab::{Carrier, Lab, project};

use super::{RECORDER, boot_to_completion, bundle, provisioned, recorded};

const PIECES: [&str; 38] = [
    "", " ", "\"", "'", "\\", "%", "%i", "%%", "$", "$HOME", "${HOME}", "$$", ";", "#", "\n", "\r\n", "\t", "`id`",
    "é", "日本", "😀", "no", "1e3", "12:34:56", "0644", "~", "null", "- a", ": ", "{{ x }}", "${{ x }}", "\\n", "\\\n",
    "\u{1}", "\u{7f}", "\u{85}", "\u{2028}", "\u{feff}",
];

fn awkward_strings() -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(20_261_225);
    let mixed = (0..60).map(|_| (0..random.usize(2..7)).map(|_| PIECES[random.usize(..PIECES.len())]).collect());
    PIECES.map(str::to_owned).into_iter().chain(mixed).collect()
}

/// The one thing that a manifest's text must escape.
fn written(text: &str) -> String {
    text.replace("${{", "${{ '${{' }}")
}

fn numbered(count: usize, key: impl Fn(usize) -> String, value: impl Fn(usize) -> Value) -> Map<String, Value> {
    (0..count).map(|at| (key(at), value(at))).collect()
}

#[test]
fn awkward_strings_come_back_byte_for_byte() {
    let Some(lab) = Lab::new() else { return };
    let strings = awkward_strings();
    let count = strings.len();
    let literal = |at: usize| json!(written(&strings[at]));
    let secret = |at: usize| json!(format!("${{{{ secrets.s{at} }}}}"));
    let fact = |at: usize| json!(format!("${{{{ facts.f{at} }}}}"));
    let command = |word: &dyn Fn(usize) -> Value| {
        [json!("/opt/record")].into_iter().chain((0..count).map(word)).collect::<Value>()
    };
    let environment = |name: &str| {
        let mut variables = numbered(count, |at| format!("TEXT_{at}"), literal);
        variables.extend(numbered(count, |at| format!("SECRET_{at}"), secret));
        variables.insert("NAME".into(), name.into());
        variables
    };
    let mut files = numbered(count, |at| format!("/srv/text/{at}"), |at| json!({"content": literal(at)}));
    files.extend(numbered(count, |at| format!("/srv/secret/{at}"), |at| json!({"content": secret(at)})));
    files.extend(numbered(
        count,
        |at| format!("/srv/owned/{at}"),
        |at| json!({"content": literal(at), "owner": "daemon"}),
    ));
    files.insert("/opt/record".into(), json!({"content": RECORDER, "mode": "0755"}));
    let manifest = json!({
        "apiVersion": "swc/v1",
        "name": "demo",
        "secrets": numbered(count, |at| format!("s{at}"), |at| json!({"file": format!("/srv/given/{at}")})),
        "facts": numbered(count, |at| format!("f{at}"), |at| json!({"file": format!("/srv/given/{at}"), "trim": false})),
        "defaults": {
            "files": files,
            "services": {
                "words": {"command": command(&literal), "environment": environment("words")},
                "facts": {"command": command(&fact), "environment": {"NAME": "facts"}},
                "flags": {"command": "/opt/record", "flags": {"x": (0..count).map(literal).collect::<Value>()}, "environment": {"NAME": "flags"}},
            },
            "run": {"record": {"command": command(&literal), "environment": environment("run")}},
        },
        "nodes": {"a": {}, "b": {}},
    });
    let project = project!();
    bundle(project.write("cluster.yaml", manifest.to_string()));

    for (name, carrier) in [("a", Carrier::CloudInit), ("b", Carrier::Ignition)] {
        let mut node = provisioned(&lab, &project, name, carrier);
        strings.iter().enumerate().for_each(|(at, text)| node.write(&format!("/srv/given/{at}"), text, 0o600));
        boot_to_completion(&mut node);
        for program in ["words", "facts", "run"] {
            assert_eq!(recorded(&node, program, "arguments"), strings, "{program} on {name}");
        }
        assert_eq!(
            recorded(&node, "flags", "arguments"),
            strings.iter().flat_map(|text| ["--x", text]).collect::<Vec<_>>()
        );
        let environments = ["words", "run"].map(|program| recorded(&node, program, "environment"));
        for (at, text) in strings.iter().enumerate() {
            for folder in ["text", "secret", "owned"] {
                assert_eq!(node.read(&format!("/srv/{folder}/{at}")), *text, "a file of {folder} on {name}");
            }
            for variable in [format!("TEXT_{at}={text}"), format!("SECRET_{at}={text}")] {
                assert!(environments.iter().all(|seen| seen.contains(&variable)), "{variable:?} on {name}");
            }
        }
    }
}

#[test]
fn etc_environment_refuses_a_value_or_gives_it_back_to_pam_and_to_a_shell() {
    let project = project!();
    let write = |environment: Map<String, Value>| {
        let manifest = json!({"apiVersion": "swc/v1", "name": "demo", "nodes": {"a": {"environment": environment}}});
        project.write("cluster.yaml", manifest.to_string());
    };
    let mut strings = awkward_strings();
    strings.retain(|text| {
        write(numbered(1, |_| "A".into(), |_| written(text).into()));
        let ran = project.check(&[]);
        let is_beyond_quoting = text.contains('\'') && text.contains(['"', '\\', '$', '`']);
        assert_eq!(!ran.success(), text.contains(['\n', '#']) || is_beyond_quoting, "{text:?}: {}", ran.output());
        assert!(ran.success() || ran.output().contains("/etc/environment cannot hold"));
        ran.success()
    });
    write(numbered(strings.len(), |at| format!("TEXT_{at}"), |at| written(&strings[at]).into()));
    bundle(&project);

    let Some(lab) = Lab::new() else { return };
    let mut node = provisioned(&lab, &project, "a", Carrier::CloudInit);
    boot_to_completion(&mut node);
    for reader in ["su root -c 'env -0'", "sh -ac '. /etc/environment; env -0'"] {
        let seen = node.run(reader).exits(0).stdout;
        for (at, text) in strings.iter().enumerate() {
            assert!(seen.split('\0').any(|line| line == format!("TEXT_{at}={text}")), "{reader} loses {text:?}");
        }
    }
}

#[test]
fn nul_is_refused() {
    let project = project!();
    project
        .write("cluster.yaml", "apiVersion: swc/v1\nname: demo\nnodes: {a: {files: {/etc/a: {content: \"a\\0b\"}}}}\n");
    project.check(&[]).exits(1).says("holds a NUL character");
}
