//! Every code that `swc-gen explain` lists is seen raised: by a manifest in `faults/`, or by a case here.

use std::collections::BTreeSet;

use swc_lab::{HEAD, Ran, Run, assert_none, elf, project, write_file};

use crate::faults::faults;

/// A mistake that `check` cannot show from one manifest alone.
pub struct Case {
    /// As `SEVERITY[CODE]`.
    heading: &'static str,
    /// What follows [`HEAD`].
    pub manifest: &'static str,
    /// Further files. Those in `bin/` are the only programs on `PATH`.
    pub files: &'static [(&'static str, &'static [u8])],
    pub command: &'static str,
    /// Where the diagnostic points, as `FILE:LINE`.
    place: &'static str,
}

const ONE_HOST: &str = "nodes: {a: {}}";
const BUILD_SECRET: &str =
    "secrets: {key: {build: true}}\nnodes: {a: {files: {/etc/a: {content: '${{ secrets.key }}'}}}}";
const MODULE: &[(&str, &[u8])] =
    &[("m.yaml", b"apiVersion: swc/v1\nkind: Module\noptions: {port: {type: integer}}\nsettings: {}\n")];

pub const CASES: &[Case] = &[
    Case {
        heading: "error[file-encoding]",
        manifest: "nodes: {a: {files: {/etc/a: {template: a.txt}}}}",
        files: &[("a.txt", b"caf\xe9\n")],
        command: "check cluster.yaml",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "error[file-outside]",
        manifest: "nodes: {a: {files: {/etc/a: {source: ../token}}}}",
        files: &[],
        command: "check cluster.yaml --confine .",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "error[secret-ciphertext]",
        manifest: "nodes: {a: {files: {/etc/app.yaml: {source: app.yaml}}}}",
        files: &[("app.yaml", b"password: ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]\n")],
        command: "check cluster.yaml",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "error[include-cycle]",
        manifest: "include: [other.yaml]\nnodes: {a: {}}",
        files: &[("other.yaml", b"include: [cluster.yaml]\n")],
        command: "check cluster.yaml",
        place: "other.yaml:1",
    },
    Case {
        heading: "error[option-invalid]",
        manifest: "nodes: {a: {modules: {m: {source: m.yaml, options: {port: soon}}}}}",
        files: MODULE,
        command: "check cluster.yaml",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "error[option-missing]",
        manifest: "nodes: {a: {modules: {m: {source: m.yaml}}}}",
        files: MODULE,
        command: "check cluster.yaml",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "error[option-unknown]",
        manifest: "nodes: {a: {modules: {m: {source: m.yaml, options: {port: 1, colour: red}}}}}",
        files: MODULE,
        command: "check cluster.yaml",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "warning[var-undeclared]",
        manifest: "vars: {domain: example.org}\nnodes: {a: {}}",
        files: &[],
        command: "check cluster.yaml --var domian=example.com",
        place: "--var domian:1",
    },
    Case {
        heading: "error[lock-invalid]",
        manifest: ONE_HOST,
        files: &[("cluster.lock", b"{\"format\": 99}\n")],
        command: "check cluster.yaml",
        place: "cluster.yaml:2",
    },
    Case {
        heading: "error[secret-missing]",
        manifest: BUILD_SECRET,
        files: &[],
        command: "bundle cluster.yaml",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "error[secret-empty]",
        manifest: BUILD_SECRET,
        files: &[("secrets/demo/key", b"\n")],
        command: "bundle cluster.yaml",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "error[executor-missing]",
        // The executor beside the compiler serves this machine's architecture.
        manifest: if cfg!(target_arch = "aarch64") {
            "delivery: {executor: embed}\nnodes: {a: {arch: x86_64}}"
        } else {
            "delivery: {executor: embed}\nnodes: {a: {arch: aarch64}}"
        },
        files: &[],
        command: "bundle cluster.yaml",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "warning[executor-not-static]",
        manifest: "delivery: {executor: embed}\nnodes: {a: {}}",
        files: &[("swc-boot", &elf::dynamic(b"/lib/ld-musl-x86_64.so.1"))],
        command: "bundle cluster.yaml --executor swc-boot",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "warning[executor-other-arch]",
        manifest: "delivery: {executor: embed}\nnodes: {a: {downloads: {/opt/a: {url: {aarch64: 'https://example.org/a'}, \
                   sha256: 5f2b4c3e0d9a8b7c6f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a6978}}}}",
        files: &[("swc-boot", &elf::header(elf::X86_64))],
        command: "bundle cluster.yaml --executor swc-boot",
        place: "cluster.yaml:4",
    },
    Case {
        heading: "warning[executor-limit]",
        manifest: "nodes: {a: {files: {/a: &z {source: zeros}, /b: *z, /c: *z, /d: *z, /e: *z, /f: *z, /g: *z, /h: *z}}}",
        files: &[("zeros", &[0; 16 << 20])],
        command: "check cluster.yaml",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "error[tool-error]",
        manifest: ONE_HOST,
        files: &[("bin/cloud-init", b"#!/bin/sh\necho refused\nexit 1\n")],
        command: "check cluster.yaml --with-tools",
        place: "cluster.yaml:3",
    },
    Case {
        heading: "warning[tool-warning]",
        manifest: ONE_HOST,
        files: &[("bin/cloud-init", b"#!/absent\n")],
        command: "check cluster.yaml --with-tools",
        place: "cluster.yaml:3",
    },
];

impl Case {
    pub fn run(&self) -> Ran {
        let project = project!(format!("{HEAD}{}\n", self.manifest));
        for (path, content) in self.files {
            write_file(project.path(path), content, 0o700);
        }
        project.command().args(self.command.split(' ')).env("PATH", project.path("bin")).run()
    }

    /// Whether the run shows this diagnostic and no other. `bundle` has no JSON, so this reads what people see.
    fn fits(&self, ran: &Ran) -> bool {
        let is_heading = |line: &&str| line.starts_with("error[") || line.starts_with("warning[");
        let headings: Vec<&str> = ran.stderr.lines().filter(is_heading).collect();
        matches!(headings[..], [only] if only.starts_with(self.heading))
            && ran.stderr.contains(&format!("--> {}:", self.place))
            && ran.code == Some(self.heading.starts_with("error").into())
    }

    pub fn code(&self) -> &str {
        self.heading.split(['[', ']']).nth(1).unwrap()
    }
}

/// The codes, in the order of `swc-gen explain`.
pub fn listed() -> Vec<String> {
    let listing = project!().swc_gen(&["explain", "--format", "markdown"]).ok();
    let codes = listing.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next());
    codes.map(str::to_owned).collect()
}

#[test]
fn every_code_is_raised_by_a_case() {
    let mut raised = BTreeSet::new();
    let mut failures = Vec::new();
    for fault in faults() {
        raised.extend(project!(&fault.text).diagnostics().into_iter().map(|each| each.code));
    }
    for case in CASES {
        let ran = case.run();
        if case.fits(&ran) {
            raised.insert(case.code().to_owned());
        } else {
            failures.push(format!("expected only {} at {}\n{ran}", case.heading, case.place));
        }
    }
    for code in listed() {
        if !raised.remove(&code) {
            failures.push(format!(
                "no case raises {code}: add tests/check/faults/{code}.yaml, starting with `# SEVERITY[{code}] at line N: \
                 why`, or, if it takes another file or command, a row in tests/check/codes.rs"
            ));
        }
    }
    failures.extend(raised.iter().map(|code| format!("{code} is raised, but `swc-gen explain` does not list it")));
    assert_none(failures);
}
