//! `swc-gen` on fleets, beside copying its output and beside its peers.

use std::path::{Path, PathBuf};

use swc_tools::need;

use super::measure::{Cost, bytes_in};
use super::{fleet, table, write};
use crate::Outcome;

const TALOSCTL: &str = "talosctl=1.12.6";

/// `others` are the other builds that bundle 1,000 nodes, with their names.
pub fn fleets(compiler: &Path, others: &[(&str, PathBuf)], folder: &Path) -> Outcome {
    table("Fleets", &[&["Nodes", "Command"][..], &Cost::COLUMNS].concat());
    let (mut bundles, mut costs) = (Vec::new(), Vec::new());
    for (count, runs) in [(1, 51), (500, 5), (1000, 9), (5000, 3)] {
        let folder = &folder.join(format!("fleet-{count}"));
        write(&folder.join("cluster.yaml"), &fleet::manifest(count))?;
        let check = Cost::least(runs, |_| Cost::of(compiler, "check cluster.yaml --deny-warnings", folder))?;
        let others = if count == 1000 { others } else { &[] };
        let programs = [compiler].into_iter().chain(others.iter().map(|(_, other)| &**other));
        let rivals = programs.enumerate().map(|(number, program)| {
            move |run| Cost::of(program, &format!("bundle cluster.yaml --emit ignition -o out-{number}-{run}"), folder)
        });
        let mut bundled = Cost::least_of_each(runs, &rivals.collect::<Vec<_>>())?;
        let bundle = bundled.remove(0);
        let floor = Cost::least(runs, |run| Cost::of("cp", &format!("-r out-0-0 copy-{run}"), folder))?;
        Cost::of(compiler, "golden cluster.yaml golden", folder)?;
        let golden = Cost::least(runs, |_| Cost::of(compiler, "golden cluster.yaml golden --check", folder))?;
        let rows = [("check", check), ("bundle --emit ignition", bundle), ("cp -r", floor), ("golden --check", golden)];
        rows.iter().for_each(|(command, cost)| println!("| {count} | `{command}` | {cost} |"));
        for ((name, _), cost) in others.iter().zip(bundled) {
            println!("| {count} | `bundle --emit ignition`, {name} | {cost} |");
            costs.push((name, cost));
        }
        bundles.push((bundle, floor));
    }
    let [(one, _), (five_hundred, _), (thousand, floor), (five_thousand, _)] = bundles[..] else { return Ok(()) };
    let (butane, talos) = (butane(folder)?, talos(folder)?);

    table("Ratios", &["Of", "To", "Ratio"]);
    if let Some((single, all)) = butane {
        println!("| 1,000 Butane runs, CPU | `bundle` of 1,000 nodes | {:.1} |", all.cpu / thousand.cpu);
        println!("| One Butane run, wall | `bundle` of one node | {:.1} |", single.wall / one.wall);
    }
    for (name, cost) in costs {
        println!(
            "| `bundle` of 1,000 nodes, {name}, CPU | The same, as released today | {:.2} |",
            cost.cpu / thousand.cpu
        );
    }
    if let Some(talos) = talos {
        println!("| One `talosctl gen config`, CPU | `bundle` of one node | {:.1} |", talos.cpu / one.cpu);
    }
    println!("| `bundle` of 1,000 nodes, wall | `cp -r` of its output | {:.1} |", thousand.wall / floor.wall);
    println!("| `bundle` of 5,000 nodes, CPU | `bundle` of 500 | {:.1} |", five_thousand.cpu / five_hundred.cpu);
    Ok(())
}

/// One run, and one run for each of 1,000 nodes.
fn butane(folder: &Path) -> Outcome<Option<(Cost, Cost)>> {
    let Some(butane) = need::which("butane") else {
        eprintln!("butane is not on PATH, so it is not measured");
        return Ok(None);
    };
    let folder = &folder.join("butane");
    (0..1000).try_for_each(|index| write(&folder.join(format!("{index}.bu")), &fleet::butane(index)))?;
    let run = |index| Cost::of(&butane, &format!("--strict {index}.bu -o {index}.ign"), folder);
    let all = |_| (0..1000).try_fold(Cost::default(), |sum, index| run(index).map(|cost| sum.then(cost)));
    let all = Cost::least(2, all)?;
    let single = Cost::least(51, run)?;
    println!("| 1 | `butane` | {single} |\n| 1000 | `butane`, once for each | {all} |");
    Ok(Some((single, all)))
}

fn talos(folder: &Path) -> Outcome<Option<Cost>> {
    let Some(talosctl) = need::conda("talosctl", TALOSCTL) else { return Ok(None) };
    Cost::of(&talosctl, "gen secrets -o talos-secrets.yaml", folder)?;
    let arguments = "gen config fleet https://192.0.2.1:6443 --with-secrets talos-secrets.yaml --output-types worker";
    let cost = Cost::least(21, |run| Cost::of(&talosctl, &format!("{arguments} -o talos-{run}.yaml"), folder))?;
    println!("| 1 | `talosctl gen config` | {cost} |");
    Ok(Some(cost))
}

pub fn meshes(compiler: &Path, folder: &Path) -> Outcome {
    table(
        "Full WireGuard mesh, `bundle`",
        &[&["Nodes"][..], &Cost::COLUMNS, &["Output, MB", "CPU ms per MB"]].concat(),
    );
    for count in [250, 500, 1000] {
        let folder = &folder.join(format!("mesh-{count}"));
        write(&folder.join("cluster.yaml"), &fleet::mesh(count))?;
        Cost::of(compiler, "secrets cluster.yaml", folder)?;
        let cost = Cost::least(3, |run| Cost::of(compiler, &format!("bundle cluster.yaml -o out-{run}"), folder))?;
        let megabytes = bytes_in(&folder.join("out-0"))? / 1e6;
        println!("| {count} | {cost} | {megabytes:.0} | {:.1} |", cost.cpu / megabytes);
    }
    Ok(())
}
