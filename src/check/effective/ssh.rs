//! What sshd ends with: the first value of each keyword, and its ports.

use super::{Given, SETTING_OVERRIDDEN, directives, in_order, is_enabled, losers, settings};
use crate::blueprint::Compiled;
use crate::check::files::{FILE_IGNORED, FILE_PART_IGNORED, Format, KnownFile};
use crate::diagnostic::{Report, Span};
use crate::profile::FirstBoot;
use crate::source::shape::flag;

const USUAL_PORT: u16 = 22;
const PASSWORDS: &str = "PasswordAuthentication";
const OF_CLOUD_INIT: &str = "50-cloud-init.conf";
/// Each line with one of these adds to the earlier ones.
const REPEATED: &str = "AcceptEnv AllowGroups AllowUsers DenyGroups DenyUsers HostCertificate HostKey Include \
    ListenAddress LogVerbose Port RevokedKeys Subsystem";

/// A port of sshd's, and the setting that moves it there.
pub(super) type Port = (u16, Option<Span>);

#[derive(Clone, Copy)]
struct Line<'a> {
    keyword: &'a str,
    value: &'a str,
    file_name: &'a str,
    /// `None` for a line of the image's or of cloud-init's.
    given: Option<Given<'a>>,
}

/// Gives sshd's ports, or none if they are known only at boot.
pub(super) fn check(compiled: &Compiled<'_>, files: &[KnownFile], report: &mut Report) -> Vec<Port> {
    let files = in_order(files, Format::Sshd);
    let lines = lines(compiled, &files, report);
    let is_single = |line: &Line<'_>| {
        !REPEATED.split(' ').any(|it| it == line.keyword) && line.given.is_none_or(|it| it.setting.is_known())
    };
    let single: Vec<Line<'_>> = lines.iter().copied().filter(is_single).collect();
    let lost = files.first().map(|file| losers(&single, file.reader.wins, |line| (line.keyword, line.value)));
    for (loser, winner) in lost.unwrap_or_default() {
        // A drop-in is there to go before the main file.
        let is_meant = |given: &Given<'_>| {
            !given.file.is_in_folder && !given.file.is_appended && winner.given.is_some_and(|it| it.file.is_in_folder)
        };
        let Some(given) = loser.given.filter(|given| !is_meant(given)) else { continue };
        let message =
            format!("sshd keeps the first `{}`, and {} gives one before this", loser.keyword, winner.file_name);
        let help = if winner.file_name == loser.file_name {
            "keep one of the two"
        } else {
            "remove the other, or put this in a file of sshd_config.d whose name sorts first, such as `00-local.conf`"
        };
        let diagnostic = given.file.add(SETTING_OVERRIDDEN, given.setting.span, &message, help, report);
        let other = winner.given.map(Given::span).or(passwords_of_cloud_init(compiled).map(|(_, span)| span));
        if let Some(other) = other.filter(|_| winner.given.is_some() || winner.file_name == OF_CLOUD_INIT) {
            diagnostic.also(other, "the first");
        }
    }
    ports(compiled, &lines, report)
}

fn passwords_of_cloud_init(Compiled { node, .. }: &Compiled<'_>) -> Option<(bool, Span)> {
    let raw = node.settings.cloud_init.as_ref().filter(|_| node.system().first_boot == FirstBoot::CloudInit)?;
    let written = raw.0.get("ssh_pwauth")?;
    Some((flag(written.as_str()?)?, written.span))
}

/// The drop-in by which the image, or cloud-init, decides on passwords.
fn stock_drop_ins(compiled: &Compiled<'_>) -> Vec<Line<'static>> {
    let line = |file_name, value| Line { keyword: PASSWORDS, value, file_name, given: None };
    let asked =
        passwords_of_cloud_init(compiled).map(|(is_on, _)| line(OF_CLOUD_INIT, if is_on { "yes" } else { "no" }));
    let of_image = compiled.node.system().ssh_passwords_off_in.filter(|name| asked.is_none() || *name != OF_CLOUD_INIT);
    let of_image = of_image.map(|name| line(name, "no"));
    asked.into_iter().chain(of_image).collect()
}

/// All lines, in the order in which sshd reads them. Every system's own main file starts by including the drop-ins.
fn lines<'a>(compiled: &Compiled<'_>, files: &[&'a KnownFile], report: &mut Report) -> Vec<Line<'a>> {
    let line = |given: Given<'a>| Line {
        keyword: &given.setting.key,
        value: &given.setting.value,
        file_name: given.file.name(),
        given: Some(given),
    };
    let (drop_ins, main): (Vec<&KnownFile>, Vec<&KnownFile>) = files.iter().partition(|file| file.is_in_folder);
    let mut included: Vec<Line<'a>> = stock_drop_ins(compiled);
    included.retain(|stock| drop_ins.iter().all(|file| file.name() != stock.file_name));
    included.extend(settings(drop_ins.iter().copied()).map(line));
    included.sort_by_key(|line| line.file_name);

    let mut lines: Vec<Line<'a>> = settings(main.iter().copied()).map(line).collect();
    let include = lines.iter().position(|line| line.keyword == "Include" && line.value.contains("sshd_config.d"));
    match (main.iter().find(|file| !file.is_appended), include) {
        (Some(own), None) => {
            for file in drop_ins.iter().filter(|file| !file.is_generated) {
                let message = format!("{} does not include {}", own.path, file.path);
                let help = "start the main file with `Include /etc/ssh/sshd_config.d/*.conf`";
                report.add(FILE_IGNORED, file.origin, message, help).also(own.origin, "the main file");
            }
        }
        (own, _) => {
            let at = include.filter(|_| own.is_some()).unwrap_or(0);
            lines.splice(at..at, included);
        }
    }
    lines
}

fn ports(compiled: &Compiled<'_>, lines: &[Line<'_>], report: &mut Report) -> Vec<Port> {
    let of =
        |keyword: &'static str| lines.iter().filter(move |line| line.keyword == keyword).filter_map(|line| line.given);
    if of("Port").chain(of("ListenAddress")).any(|given| !given.setting.is_known()) {
        return Vec::new();
    }
    let port = |given: Given<'_>, text: &str| Some((text.parse().ok()?, Some(given.span())));
    let own_port = |given: Given<'_>| {
        let (host, number) = given.setting.value.split(' ').next()?.rsplit_once(':')?;
        port(given, number).filter(|_| host.ends_with(']') || !host.contains(':'))
    };
    let mut ports: Vec<Port> = of("ListenAddress").filter_map(own_port).collect();
    if ports.is_empty() || ports.len() < of("ListenAddress").count() {
        let before = ports.len();
        ports.extend(of("Port").filter_map(|given| port(given, &given.setting.value)));
        ports.extend((ports.len() == before).then_some((USUAL_PORT, None)));
    }
    let Some(of_socket) = socket_ports(compiled) else { return ports };
    let is_elsewhere = |given: &Given<'_>| of_socket.iter().all(|(port, _)| port.to_string() != given.setting.value);
    if let Some(given) = of("Port").find(is_elsewhere).filter(|_| of_socket.iter().all(|(_, moved)| moved.is_none())) {
        let help = "give the socket a drop-in under `units`, with `ListenStream=` and then `ListenStream=PORT`";
        given.file.add(
            FILE_PART_IGNORED,
            given.setting.span,
            "a socket unit listens for sshd here, so `Port` does nothing",
            help,
            report,
        );
    }
    of_socket
}

/// `None` where sshd listens by itself, or the socket follows its settings, as on Ubuntu.
fn socket_ports(compiled: &Compiled<'_>) -> Option<Vec<Port>> {
    let node = &compiled.node;
    let unit = &format!("{}.socket", node.system().ssh_unit.split('.').next()?);
    let is_turned_off =
        compiled.blueprint.units.get(&**unit).is_some_and(|it| it.masked || it.enabled.is_some_and(|it| !it.value));
    let is_generated = node.system().generates_ssh_socket;
    if is_turned_off || !(node.system().ssh_unit == unit || is_generated || is_enabled(compiled, unit)) {
        return None;
    }
    let listeners = directives(compiled, |name| name == unit, &["ListenStream"]).remove(unit).unwrap_or_default();
    let is_whole = compiled.blueprint.units.get(&**unit).is_some_and(|unit| unit.content.is_some());
    let mut ports = Vec::from_iter((!is_whole).then_some((USUAL_PORT, None)));
    for listener in &listeners {
        match listener.1.rsplit(':').next().map(str::parse) {
            Some(Ok(port)) => ports.push((port, Some(listener.span))),
            _ if listener.1.is_empty() => ports.clear(),
            _ => {}
        }
    }
    (!is_generated || !listeners.is_empty()).then_some(ports)
}
