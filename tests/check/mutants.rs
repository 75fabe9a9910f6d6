//! Seeded changes to manifests and unit texts. None may crash or hang `check`, and what passes must compile to files
//! that Ignition and cloud-init accept. `SWC_MUTANTS` and `SWC_SEED` search further.

use std::process::Command;

use fastrand::Rng;
use swc_lab::{Diagnostic, HEAD, Lab, Project, Run, assert_none, need, project, write_file};

use crate::faults::faults;
use crate::limits::capped_check;
use crate::{example, examples, host};

const VALUES: &[&str] = &[
    "",
    "~",
    "[]",
    "{}",
    "true",
    "no",
    "0",
    "-1",
    "1.30",
    "0644",
    "65536",
    "99999999999999999999",
    "''",
    "' '",
    "é\u{1f600}",
    "a b",
    "/",
    "/etc/a",
    "../a",
    "::/0",
    "0.0.0.0/0",
    "10.0.0.0/31",
    "fd00::/127",
    "255.255.255.255",
    "auto",
    "a.service",
    "[a, a]",
    "{a: b}",
    "[[]]",
    "\"a\\nb\"",
    "\"\\t\\e\\x7f\\u2028\"",
    "'%F $A `a` \\'",
    "'#'",
    "'- a: b'",
    "${{ node.name }}",
    "${{ node }}",
    "${{ cluster.nodes }}",
    "${{ 1 / 0 }}",
    "${{ node.addresses[0] }}",
    "${{",
    "*a",
    "&a a",
    "|",
    "flatcar",
    "aws",
];
const PIECES: &[&str] = &[
    "\\",
    "\\\n",
    "%",
    "%%",
    "%i",
    "\"",
    "'",
    "=",
    "[",
    "]",
    "\n",
    " ",
    "#",
    ";",
    "@",
    "-",
    "$",
    "${",
    ":",
    "/",
    "..",
    "~",
    "*",
    ",",
    "é",
    "\u{1f600}",
    "0",
    "99999999999999999999",
    ".",
    "\t",
    "+",
    "!",
    "\\x",
    "\\u",
    "date +",
];

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn pick<'a>(rng: &mut Rng, among: &[&'a str]) -> &'a str {
    among[rng.usize(..among.len())]
}

pub fn mutate(rng: &mut Rng, text: &str, separator: &str, others: &[&str]) -> String {
    let mut lines: Vec<String> = text.lines().filter(|line| !line.starts_with('#')).map(str::to_owned).collect();
    for _ in 0..rng.usize(1..3) {
        let (at, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
        let line = lines[at].clone();
        let key = line.split(separator).next().unwrap_or_default().trim_end_matches(':');
        let cut = line.floor_char_boundary(rng.usize(..=line.len()));
        lines[at] = match rng.u8(..9) {
            0 => String::new(),
            1 => format!("{line}\n{}", lines[other]),
            2 | 3 => format!("{key}{separator}{}", pick(rng, VALUES)),
            4 => format!("{key}{separator}{}", pick(rng, others).split_once(separator).map_or("", |(_, value)| value)),
            5 => line[..cut].to_owned(),
            6 => format!("{}{}", &line[..cut], line[cut..].chars().skip(1).collect::<String>()),
            _ => format!("{}{}{}", &line[..cut], pick(rng, PIECES), &line[cut..]),
        };
    }
    lines.join("\n") + "\n"
}

/// The unit files of the unit rules' cases.
fn unit_texts() -> Vec<(String, String)> {
    let table =
        include_str!("../units/cases.txt").replace(" ¦ ", "\n").replace("RUN", "[Service]\nExecStart=/usr/bin/true");
    let table = table.replace("BOOT", "[Install]\nWantedBy=multi-user.target");
    let files = table.split("\n--- ").skip(1).filter_map(|file| file.split("\n===").next()?.split_once('\n'));
    files.filter(|(name, _)| !name.contains('/')).map(|(name, text)| (name.to_owned(), text.to_owned())).collect()
}

fn unit_entry(name: &str, text: &str) -> String {
    format!("units: {{{}: {{content: {}}}}}", serde_json::json!(name), serde_json::json!(text))
}

/// Whether `check` passes. It must end with a status and diagnostics that agree.
fn passes(project: &Project) -> bool {
    let ran = capped_check(project);
    assert!(matches!(ran.code, Some(0 | 1)), "{ran}\n{}", project.read("cluster.yaml"));
    Diagnostic::parse(ran).iter().all(|each| !each.is_error())
}

#[test]
fn mutated_units_never_crash_the_rules() {
    let mut rng = Rng::with_seed(setting("SWC_SEED", 1));
    let units = unit_texts();
    let lines: Vec<&str> = units.iter().flat_map(|(_, text)| text.lines()).collect();
    let node = |number: u64| {
        // Some of the longest texts, since they have the most kinds of value.
        let (name, text) =
            rng.choice(&units).into_iter().chain(rng.choice(&units)).max_by_key(|(_, text)| text.len()).unwrap();
        format!("  n{number}: {{{}}}\n", unit_entry(name, &mutate(&mut rng, text, "=", &lines)))
    };
    let nodes: String = (0..8 * setting("SWC_MUTANTS", 640)).map(node).collect();
    assert!(!passes(&project!(format!("{HEAD}nodes:\n{nodes}"))));
}

#[test]
fn mutants_never_crash_and_those_that_pass_compile_to_valid_files() {
    let Some(ignition_validate) = need::program("ignition-validate", "ignition") else { return };
    let Some(lab) = Lab::new() else { return };
    let node = lab.node("validator");
    let mut rng = Rng::with_seed(setting("SWC_SEED", 1));
    let (examples, units) = (examples(), unit_texts());
    let faults: Vec<String> = faults().into_iter().map(|fault| fault.text).filter(|text| text.len() < 2000).collect();
    let lines: Vec<&str> =
        faults.iter().chain(units.iter().map(|(_, text)| text)).flat_map(|text| text.lines()).collect();
    let (mut failures, mut passed, count) = (Vec::new(), 0, setting("SWC_MUTANTS", 500));
    for number in 0..10 * count {
        if number >= count && passed >= 100 {
            println!("{passed} of {number} mutants pass");
            break;
        }
        let project = match number % 4 {
            0 => project!(rng.choice(&faults).unwrap()),
            1 => rng
                .choice(&units)
                .map(|(name, text)| host(&unit_entry(name, &mutate(&mut rng, text, "=", &lines))))
                .unwrap(),
            _ => example(rng.choice(&examples).unwrap()),
        };
        if number % 4 != 1 {
            project.write("cluster.yaml", mutate(&mut rng, &project.read("cluster.yaml"), ": ", &lines));
        }
        if !passes(&project) {
            continue;
        }
        passed += 1;
        match compile(&project, &mut rng) {
            Err(why) => failures.push(format!("{why}\n{}", project.read("cluster.yaml"))),
            Ok(folder) => {
                let ran = Command::new(&ignition_validate).arg(project.path(&format!("{folder}/config.ign"))).run();
                failures.extend((!ran.success()).then(|| format!("{ran}\n{}", project.read("cluster.yaml"))));
                write_file(
                    node.path(&format!("/mutants/{number}")),
                    project.bytes(&format!("{folder}/user-data")),
                    0o644,
                );
            }
        }
    }
    assert_none(failures);
    assert!(passed >= 100);
    write_file(node.path("/mutants/control"), "#cloud-config\nwrite_files: 1\n", 0o644);
    // The outer gzip or base64 is the platform's to undo.
    let script = r#"cd /mutants; ls | xargs -P "$(nproc)" -I FILE sh -c '
        { base64 -d FILE 2>/dev/null | gunzip 2>/dev/null || gunzip -f <FILE; } >FILE.yaml
        cloud-init schema -c FILE.yaml >FILE.log 2>&1 || echo FILE'"#;
    assert_eq!(node.offline(script).ok(), "control\n");
}

/// Gives the folder of one node's output.
fn compile(project: &Project, rng: &mut Rng) -> Result<String, swc_lab::Ran> {
    // Any small program will do for the executor, and is quicker to pack.
    let bundle = ["bundle", "cluster.yaml", "--emit", "cloud-init,ignition", "--executor", "/usr/bin/true"];
    for arguments in [&["secrets", "cluster.yaml"][..], &bundle] {
        let ran = project.swc_gen(arguments);
        if !ran.success() {
            return Err(ran);
        }
    }
    let sums = project.read("out/SHA256SUMS");
    let folders: Vec<&str> = sums.split_whitespace().filter_map(|path| path.strip_suffix("/user-data")).collect();
    Ok(format!("out/{}", pick(rng, &folders)))
}
