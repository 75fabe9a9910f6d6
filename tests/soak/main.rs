//! A search for manifests that pass `check` and then do not boot or update. `cargo xtask soak` runs it.

mod dice;
mod draft;
mod site;

use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use swc_lab::{Carrier, HOST, Lab, Node, Server, assert_none, executor, project, workspace};

use self::dice::Dice;
use self::draft::Draft;

/// How many nodes run at once. Each spends half of its time waiting for units to settle.
const WORKERS: usize = 4;
/// For each wait on a node. Nothing that these manifests ask for takes long.
const PATIENCE_SECONDS: u32 = 60;
/// How many later editions of a manifest are tried for one that passes `check`.
const EDITIONS: u64 = 8;

/// A manifest that passes `check`, compiled.
struct Edition {
    draft: Draft,
    project: swc_lab::Project,
}

impl Edition {
    fn new(dice: Dice) -> Option<Self> {
        let draft = Draft::new(dice);
        let project = project!(draft.manifest());
        project.write("key.asc", std::fs::read(workspace().join("tests/boots/served/key.asc")).unwrap());
        project.write("site-ca.pem", std::fs::read(workspace().join("examples/on-premises/site-ca.pem")).unwrap());
        match project.check(&["--deny-warnings"]) {
            checked if checked.success() => project.bundle(&["--emit", "cloud-init,ignition"]),
            checked => {
                checked.exits(1);
                return None;
            }
        }
        Some(Self { draft, project })
    }

    fn assert_in_force(&self, node: &Node) {
        node.sh(&format!("swc-boot status --healthy --wait --patience {PATIENCE_SECONDS}"));
        assert_eq!(node.sh("swc-boot verify"), "");
        let checks =
            self.draft.holds.iter().map(|check| format!("{{ {check}; }} || {{ cat <<'END'\n{check}\nEND\n}}\n"));
        assert_eq!(node.sh(&checks.collect::<String>()), "", "these do not hold");
    }
}

fn boot_and_update(first: &Edition, next: &Edition, carrier: Carrier, rolls_back: bool) {
    let lab = Lab::new().expect("the test has seen that a lab can be made");
    let server = Server::http((HOST, 8080));
    server.folder("/", workspace().join("tests/boots/served"));
    let mut node = lab.node("node");
    node.install_executor(executor!());
    node.provision(carrier, first.project.path("out/nodes/node"));
    node.write("/root/next.tar.gz", next.project.bytes("out/nodes/node/bundle.tar.gz"), 0o600);
    node.boot();
    first.assert_in_force(&node);
    let update = || {
        node.sh(&format!("swc-boot apply /root/next.tar.gz --update --patience {PATIENCE_SECONDS}"));
        next.assert_in_force(&node);
    };
    let old = first.project.path("cluster.yaml");
    let diff = next.project.swc_gen(&["diff", old.to_str().unwrap(), "--format", "json"]).stdout;
    match &serde_json::from_str::<serde_json::Value>(&diff).unwrap()["actions"][0] {
        action if action["update"] == true => drop(node.assert_restarts(action, update)),
        _ => update(),
    }
    if rolls_back {
        node.sh(&format!("swc-boot rollback --patience {PATIENCE_SECONDS}"));
        first.assert_in_force(&node);
    }
    node.assert_no_faults();
}

/// Whether the seed's manifest boots and updates. `None` when `check` refuses it.
fn try_seed(seed: u64) -> Option<bool> {
    let dice = Dice { seed, edition: 0 };
    let first = Edition::new(dice)?;
    let editions = (1..=EDITIONS).map(|edition| Dice { seed, edition });
    let next = editions.filter(|dice| Draft::new(*dice).manifest() != first.draft.manifest()).find_map(Edition::new)?;
    let carrier = dice.pick("carrier", &[Carrier::CloudInit, Carrier::Ignition]);
    // A lab belongs to its thread, and a panic there names the seed.
    let has_passed = thread::scope(|scope| {
        let booting = thread::Builder::new().name(format!("seed {seed}"));
        booting
            .spawn_scoped(scope, || boot_and_update(&first, &next, carrier, dice.chance("rollback", 30)))
            .unwrap()
            .join()
            .is_ok()
    });
    if !has_passed {
        let [first, next] = [first, next].map(|edition| edition.draft.manifest());
        eprintln!("--- seed {seed} failed, by {carrier:?}, with this manifest\n{first}--- and this update\n{next}");
    }
    Some(has_passed)
}

/// Tries seeds from `first` on, until `count` of them have passed `check`.
fn soak(first: u64, count: usize) {
    if Lab::new().is_none() {
        return;
    }
    let started = Instant::now();
    // Nine refusals in ten would mean that the manifests have fallen behind the language.
    let seeds = Mutex::new((first..=u64::MAX).take(count.saturating_mul(10)));
    let places = Mutex::new(0..count);
    let outcomes = Mutex::new(Vec::new());
    let next_seed = || seeds.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| {
                while places.lock().unwrap().next().is_some() {
                    let mut tried = std::iter::from_fn(next_seed).filter_map(|seed| Some((seed, try_seed(seed)?)));
                    let (seed, has_passed) = tried.next().expect("`check` refuses nearly every manifest");
                    eprintln!("seed {seed}: {}", if has_passed { "ok" } else { "FAILED" });
                    outcomes.lock().unwrap().push((seed, has_passed));
                }
            });
        }
    });
    let outcomes = outcomes.into_inner().unwrap();
    let last = outcomes.iter().map(|(seed, _)| *seed).max().unwrap_or(first);
    let failed: Vec<_> = outcomes.iter().filter(|(_, has_passed)| !has_passed).collect();
    let seconds = started.elapsed().as_secs();
    eprintln!("seeds {first} to {last}: {count} passed `check`, and {} of those failed, in {seconds} s", failed.len());
    assert_none(failed.iter().map(|(seed, _)| format!("cargo xtask soak --seed {seed} --count 1")).collect::<Vec<_>>());
}

#[test]
fn a_few_fixed_seeds_boot_and_update() {
    soak(1, 4);
}

#[test]
#[ignore = "`cargo xtask soak` runs it"]
fn the_chosen_seeds_boot_and_update() {
    let setting = |name| std::env::var(name).expect("`cargo xtask soak` sets the seed and the count");
    soak(setting("SWC_SOAK_SEED").parse().unwrap(), setting("SWC_SOAK_COUNT").parse().unwrap());
}
