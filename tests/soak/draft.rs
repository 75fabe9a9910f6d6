//! A random manifest. Each setting would work alone, so a fault comes from how they meet.

use serde_json::{Value, json};
use swc_lab::{HEAD, sha256, workspace};

use crate::dice::Dice;

const SERVER: &str = "http://192.0.2.1:8080";
const KEYS: [&str; 2] = [
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU+ ops@example.org",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINJjyptvqCTQMF+yA4KU5sxupZfU33lIhoV5n4hx8sU0 two@example.org",
];
/// Besides plain ones, those that the image, cloud-init, a package, an archive, a link or an account also has a hand in.
const FILES: [&str; 15] = [
    "/etc/app/app.conf",
    "/etc/app/conf.d/extra.conf",
    "/etc/default/app",
    "/etc/issue",
    "/etc/locale.gen",
    "/etc/webd/webd.conf",
    "/usr/share/webd/index.html",
    "/opt/app/conf/app.conf",
    "/srv/current/site.conf",
    "/home/ops/.config/app/settings",
    "/home/ops/.bashrc",
    "/var/lib/app/seed",
    "/var/log/app/header",
    "/lib/app/table",
    "/root/.app",
];
/// Copies the file that it is given, so that a test can tell which one the running service has read.
const READER: &str = "#!/bin/sh\ncat \"${2#--config=}\" >\"/run/read-$1\"\nexec sleep 9999\n";

pub struct Draft {
    dice: Dice,
    facts: Value,
    secrets: Value,
    node: Value,
    owners: Vec<&'static str>,
    /// Boot-time values, each with what it comes to.
    values: Vec<(String, &'static str)>,
    /// Commands that must succeed on the node once it is healthy.
    pub holds: Vec<String>,
}

fn download(name: &str) -> Value {
    let bytes = std::fs::read(workspace().join("tests/boots/served").join(name)).unwrap();
    json!({"url": format!("{SERVER}/{name}"), "sha256": sha256(bytes)})
}

impl Draft {
    pub fn new(dice: Dice) -> Self {
        let owners = vec!["root", "root", "daemon"];
        let [facts, secrets, node] = [json!({}), json!({}), json!({})];
        let mut draft = Self { dice, facts, secrets, node, owners, values: vec![], holds: vec![] };
        draft.accounts();
        draft.software();
        draft.facts();
        draft.folders();
        let files = draft.files();
        draft.system();
        crate::site::add(dice, &mut draft.node, &mut draft.holds);
        draft.services(&files);
        draft.units();
        draft.commands();
        draft
    }

    pub fn manifest(&self) -> String {
        let document = json!({"facts": self.facts, "secrets": self.secrets, "nodes": {"node": self.node}});
        format!("{HEAD}{}", serde_yaml::to_string(&document).unwrap())
    }

    fn has(&self, section: &str, key: &str) -> bool {
        !self.node[section][key].is_null()
    }

    /// A word as the manifest writes it, and what it comes to.
    fn word(&self, name: &str) -> (String, &'static str) {
        let plain = ["one", "two", "three"].map(|word| (word.to_owned(), word));
        self.dice.pick(&format!("word of {name}"), &[&plain[..], &self.values].concat())
    }

    fn accounts(&mut self) {
        let dice = self.dice;
        for (name, uid) in [("app", 2990), ("ops", 1500), ("zed", 1001)] {
            if !dice.chance(&format!("user {name}"), 55) {
                continue;
            }
            let mut user = json!({"system": name == "app"});
            if dice.lasting().chance(&format!("uid of {name}"), 40) {
                user["uid"] = uid.into();
            }
            if name == "app" && dice.lasting().chance("home of app", 40) {
                user["home"] = "/var/lib/app".into();
            }
            if name != "app" {
                user["sshKeys"] =
                    json!(dice.pick(&format!("keys of {name}"), &[&KEYS[..0], &KEYS[..1], &KEYS[1..], &KEYS]));
                user["sudo"] = dice.chance(&format!("sudo of {name}"), 40).into();
            }
            if name == "ops" && dice.chance("password", 30) {
                let hash = dice.pick("hash", &["$6$salt$one", "$6$salt$two"]);
                self.node["files"]["/etc/console-hash"] = json!({"content": hash, "mode": "0600"});
                self.secrets["console"] = json!({"file": "/etc/console-hash"});
                user["passwordHash"] = "${{ secrets.console }}".into();
                self.holds.push(format!("grep -qF 'ops:{hash}:' /etc/shadow"));
            }
            user["groups"] = dice.pick(&format!("groups of {name}"), &[json!([]), json!(["adm"]), json!(["builders"])]);
            self.node["users"][name] = user;
            self.owners.push(name);
        }
    }

    fn software(&mut self) {
        let dice = self.dice;
        if dice.chance("package", 25) {
            self.node["repositories"]["vendor"] = json!({"url": format!("{SERVER}/apt"), "keySource": "key.asc"});
            self.node["packages"]["webd"] = dice.pick("version", &[json!(true), json!("1.0")]);
            if dice.chance("package's unit", 50) {
                self.node["units"]["webd.service"] = json!({"enabled": true});
            }
            self.holds.push("cmp /etc/webd/webd.conf /run/webd.loaded".into());
        }
        if dice.chance("archive", 40) {
            let mut archive = download("app.tar.gz");
            archive["unpack"] = json!({"strip": 1});
            archive["owner"] = dice.pick("owner of the archive", &self.owners).into();
            self.node["downloads"]["/opt/app"] = archive;
        }
        if dice.chance("program", 40) {
            self.node["downloads"]["/usr/local/bin/app"] = download(dice.pick("release", &["app1", "app2"]));
        }
    }

    fn facts(&mut self) {
        let dice = self.dice;
        for name in ["first", "second"].into_iter().filter(|name| dice.chance(&format!("fact {name}"), 50)) {
            let program = format!("/usr/local/bin/tell-{name}");
            let word = dice.pick(&format!("value of {name}"), &["east", "west"]);
            let sources = ["echo", "script", "download", "command", "file"];
            let (source, value) = match dice.pick(&format!("source of {name}"), &sources) {
                "command" => {
                    let path = format!("/var/lib/told-{name}");
                    let stage = dice.pick(&format!("stage of telling {name}"), &["early", "before-units"]);
                    let command = ["sh", "-c", &format!("echo {word} >{path}")];
                    self.node["run"][format!("tell-{name}")] =
                        json!({"command": command, "stage": stage, "repeat": "on-change"});
                    (json!({"file": path}), word)
                }
                "echo" => (json!({"command": ["echo", word]}), word),
                "script" => {
                    let owner = dice.pick(&format!("owner of {program}"), &self.owners);
                    let content = format!("#!/bin/sh\necho {word}\n");
                    self.node["files"][&program] = json!({"content": content, "mode": "0755", "owner": owner});
                    (json!({"command": [program]}), word)
                }
                "download" => {
                    self.node["downloads"][&program] = download("get-secret");
                    (json!({"command": [program]}), "hunter2pw")
                }
                _ => {
                    let path = format!("/etc/facts/{name}");
                    let owner = dice.pick(&format!("owner of {path}"), &self.owners);
                    self.node["files"][&path] = json!({"content": word, "owner": owner});
                    (json!({"file": path}), word)
                }
            };
            self.facts[name] = source;
            self.values.push((format!("${{{{ facts.{name} }}}}"), value));
        }
    }

    fn folders(&mut self) {
        let dice = self.dice;
        for path in ["/etc/app", "/var/lib/app", "/var/log/app", "/run/app", "/opt/app", "/home/ops/work/deep"] {
            if dice.chance(&format!("folder {path}"), 25) && (!path.starts_with("/home") || self.has("users", "ops")) {
                let owner = dice.pick(&format!("owner of {path}"), &self.owners);
                let mode = dice.pick(&format!("mode of {path}"), &["0755", "0775", "2755"]);
                self.node["directories"][path] = json!({"owner": owner, "mode": mode});
            }
        }
        if dice.lasting().chance("link", 40) {
            let target = dice.pick("target", &["/srv/blue", "green"]);
            self.node["directories"]["/srv/blue"] = json!({});
            self.node["directories"]["/srv/green"] = json!({});
            self.node["links"]["/srv/current"] = target.into();
        }
    }

    fn files(&mut self) -> Vec<&'static str> {
        let dice = self.dice;
        let mut written = Vec::new();
        for path in FILES {
            if !dice.chance(&format!("file {path}"), 30) || path.starts_with("/home") && !self.has("users", "ops") {
                continue;
            }
            let (word, value) = self.word(path);
            let owner =
                if path.starts_with("/home") { "ops" } else { dice.pick(&format!("owner {path}"), &self.owners) };
            let mode = dice.pick(&format!("mode of {path}"), &["644", "640", "600"]);
            self.node["files"][path] =
                json!({"content": format!("# {word}\n"), "owner": owner, "mode": format!("0{mode}")});
            self.holds.push(format!("test \"$(cat {path}) $(stat -c '%U %a' {path})\" = '# {value} {owner} {mode}'"));
            written.push(path);
        }
        written
    }

    fn system(&mut self) {
        let dice = self.dice;
        if dice.chance("environment", 30) {
            let (word, value) = self.word("SITE");
            self.node["environment"]["SITE"] = word.into();
            self.holds.push(format!("grep -q '^SITE=.*{value}' /etc/environment"));
        }
        if dice.chance("sysctl", 25) {
            let seconds = dice.pick("keepalive", &[300, 600]);
            self.node["sysctls"]["net.ipv4.tcp_keepalive_time"] = seconds.into();
            self.holds.push(format!("grep -qx {seconds} /proc/sys/net/ipv4/tcp_keepalive_time"));
        }
        if dice.chance("proxy", 25) {
            let port = dice.pick("proxy's port", &[3128, 8888]);
            self.node["proxy"] = json!({"http": format!("http://192.0.2.1:{port}"), "noProxy": ["192.0.2.1"]});
        }
        // A node of the lab has no disk to offer.
        if dice.chance("disk", 15) {
            self.node["mounts"]["/data"] = json!({"device": "/dev/disk/by-id/absent", "optional": true});
        }
        if dice.chance("swap", 10) {
            self.node["swap"] = false.into();
        }
    }

    fn services(&mut self, files: &[&str]) {
        let dice = self.dice;
        for name in ["alpha", "beta"].into_iter().filter(|name| !files.is_empty() && dice.chance(name, 55)) {
            let file = dice.pick(&format!("file of {name}"), files);
            let flag = dice.pick(&format!("flag of {name}"), &["", "--config="]);
            let (word, value) = self.word(name);
            let variable = dice.pick(&format!("variable of {name}"), &["MODE", "NO_PROXY"]);
            self.node["files"]["/usr/local/bin/reader"] = json!({"content": READER, "mode": "0755"});
            let mut service =
                json!({"command": ["reader", name, format!("{flag}{file}")], "environment": {variable: word}});
            if self.has("services", "alpha") && dice.chance("order", 50) {
                service["after"] = json!(["alpha.service"]);
            }
            if dice.chance(&format!("hidden file of {name}"), 25) {
                // The command line does not show which file is read.
                let script = format!("#!/bin/sh\nexec reader {name} {file}\n");
                self.node["files"][format!("/usr/local/bin/start-{name}")] = json!({"content": script, "mode": "0755"});
                service["command"] = json!([format!("start-{name}")]);
                service["restartOn"] = json!([file]);
            }
            self.node["services"][name] = service;
            self.holds.push(format!("cmp {file} /run/read-{name}"));
            self.holds.push(format!("grep -qzx {variable}={value} /proc/$(systemctl show -P MainPID {name})/environ"));
        }
        if self.has("downloads", "/usr/local/bin/app") {
            self.node["services"]["app"] = json!({"command": ["/usr/local/bin/app", "/dev/null"]});
            self.holds.push("grep -q \"echo $(cat /run/app.loaded) \" /usr/local/bin/app".into());
        }
        if self.has("downloads", "/opt/app") && dice.chance("unpacked", 60) {
            let user = dice.pick("user of unpacked", &self.owners);
            self.node["services"]["unpacked"] = json!({"command": ["/opt/app/bin/app"], "user": user});
        }
    }

    fn units(&mut self) {
        let dice = self.dice;
        if dice.chance("job", 40) {
            let (kind, text) = dice.pick(
                "trigger",
                &[
                    ("timer", "[Timer]\nOnActiveSec=12h\nUnit=job.service\n"),
                    ("socket", "[Socket]\nListenStream=/run/job.socket\nService=job.service\n"),
                    ("path", "[Path]\nPathExists=/run/job.now\nUnit=job.service\n"),
                ],
            );
            let name = format!("{}.{kind}", dice.pick("trigger's name", &["job", "nightly"]));
            let install =
                if dice.chance("install", 70) { format!("[Install]\nWantedBy={kind}s.target\n") } else { "".into() };
            self.node["units"][&name] = json!({"content": format!("{text}{install}")});
            self.node["services"]["job"] = json!({"command": ["touch", "/run/job.ran"]});
            self.holds.push(format!("systemctl -q is-active {name} && test ! -e /run/job.ran"));
        }
        if dice.chance("template", 30) {
            let instance = dice.pick("default instance", &["a", "b"]);
            let install = format!("[Install]\nWantedBy=multi-user.target\nDefaultInstance={instance}\n");
            self.node["units"]["worker@.service"] =
                json!({"content": format!("[Service]\nExecStart=sleep 9999\n{install}")});
            self.holds.push(format!("systemctl -q is-active worker@{instance}"));
            if dice.chance("instance", 50) {
                self.node["units"]["worker@c.service"] = json!({"enabled": true});
            }
            if dice.chance("drop-in", 50) {
                let nice = dice.pick("nice", &[1, 2]);
                self.node["units"]["worker@.service"]["dropIns"]["nice.conf"] =
                    format!("[Service]\nNice={nice}\n").into();
                self.holds.push(format!(
                    "test $(cut -d' ' -f19 /proc/$(systemctl show -P MainPID worker@{instance})/stat) = {nice}"
                ));
            }
        }
        if dice.chance("setup", 30) {
            let remains = dice.pick("remains", &["yes", "no"]);
            self.node["services"]["setup"] = json!({
                "command": ["sh", "-c", "sleep 0.3; touch /run/setup.done"],
                "directives": {"Service": {"Type": "oneshot", "RemainAfterExit": remains}},
            });
        }
        if dice.chance("mask", 20) {
            self.node["units"]["fstrim.timer"] = json!({"masked": true});
        }
    }

    fn commands(&mut self) {
        let dice = self.dice;
        for name in ["first", "second"].into_iter().filter(|name| dice.chance(&format!("run {name}"), 45)) {
            let stage = dice.pick(&format!("stage of {name}"), &["early", "before-units", "after-units"]);
            let needs = if stage == "after-units" && self.has("services", "setup") {
                "test -e /run/setup.done && "
            } else {
                ""
            };
            let (word, value) = self.word(&format!("run {name}"));
            let script = format!("{needs}echo $WORD >/var/lib/ran-{name}");
            self.node["run"][name] =
                json!({"command": ["sh", "-c", script], "environment": {"WORD": word}, "stage": stage});
            if dice.lasting().chance(&format!("repeat of {name}"), 50) {
                self.node["run"][name]["repeat"] = "on-change".into();
                self.holds.push(format!("grep -qx {value} /var/lib/ran-{name}"));
            } else {
                self.holds.push(format!("test -s /var/lib/ran-{name}"));
            }
        }
    }
}
