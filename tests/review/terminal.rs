//! Colour, progress, completions and manual pages.

use std::process::Command;

use swc_lab::{Project, Run, need};

use crate::{manifest, run};

/// What `swc-gen` shows on a pseudo-terminal.
fn on_a_terminal(project: &Project, variables: &str, arguments: &str) -> Option<String> {
    let clean = "env -u NO_COLOR -u CLICOLOR -u CLICOLOR_FORCE TERM=xterm";
    let line = format!("{clean} {variables} {} {arguments}", env!("CARGO_BIN_EXE_swc-gen"));
    let mut script = Command::new(need::program("script", "bsdutils")?);
    Some(script.args(["-qc", &line, "/dev/null"]).current_dir(project.root()).run().stdout)
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let project = manifest("nodes: {a: {}}\n");
    for arguments in ["golden cluster.yaml golden --check", "bundle cluster.yaml"] {
        let Some(coloured) = on_a_terminal(&project, "", arguments) else { return };
        let Some(plain) = on_a_terminal(&project, "NO_COLOR=1", arguments) else { return };
        assert!(coloured.contains("\x1b[32m") && plain.contains("nodes/a") && !plain.contains('\x1b'), "{plain}");
    }
}

#[test]
fn a_long_run_shows_a_bar_only_on_a_terminal_and_sums_up_briefly() {
    let nodes: String = (0..200).map(|number| format!("  w{number}: {{}}\n")).collect();
    let project = manifest(&format!("nodes:\n{nodes}"));
    let piped = run(&project, "bundle cluster.yaml").exits(0).says("and 188 more").output();
    assert!(piped.lines().count() < 20 && !piped.contains("/200"), "{piped}");
    let Some(shown) = on_a_terminal(&project, "", "bundle cluster.yaml") else { return };
    assert!(shown.contains("/200 nodes"), "{shown}");
}

#[test]
fn bash_completes_the_commands_of_both_programs() {
    let project = manifest("");
    for (program, start, wanted) in [("swc-gen", "gol", "golden\n"), ("swc-boot", "ver", "verify\n")] {
        let script = run(&project, &format!("completions bash --program {program}")).ok();
        let ask = format!(
            "f=$(complete -p {program} | awk '{{print $(NF-1)}}'); COMP_WORDS=({program} {start}) COMP_CWORD=1
             $f {program} {start} {program}; echo ${{COMPREPLY[@]}}"
        );
        assert_eq!(Command::new("bash").run_with(format!("{script}\n{ask}\n")).ok(), wanted);
    }
}

#[test]
fn every_command_has_a_manual_page() {
    let project = manifest("");
    run(&project, "man pages").ok();
    assert!(project.read("pages/swc-gen-bundle.1").contains(r"\-\-locked"));
    assert!(project.read("pages/swc-boot-apply.1").contains(r"\-\-sha256"));
    assert!(!project.path("pages/swc-gen-man.1").exists());
}
