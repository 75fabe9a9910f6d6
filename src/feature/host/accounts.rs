//! Users, their keys and passwords, and sudo.

use crate::blueprint::{Builder, File, Phase, SECRET_EXPOSED, TaskId, exec, step};
use crate::bundle::{AbsPath, Action, Check, Exec, Hole, Mode, Source, Transform, User};
use crate::diagnostic::Spanned;
use crate::secrets::inline::DECLARE_IT;
use crate::syntax::Text;

/// Where the numbers of people's accounts begin. Those of services count down from below it.
const FIRST_UID: u32 = 1000;

/// The hash reaches `chpasswd` on its standard input, from the shell's own `printf`.
const SET_PASSWORD: &str = r#"case $HASH in *:*) ;; '$'?*'$'?*) printf '%s:%s\n' "$0" "$HASH" | chpasswd -e; exit ;; esac
echo "the passwordHash of $0 is no hash: make one with: openssl passwd -6" >&2; exit 1"#;

pub(super) fn lower(b: &mut Builder<'_>) {
    let users = &b.node.settings.users;
    let mut in_order: Vec<_> = users.iter().collect();
    // An account without a number would otherwise take the next one, which another may need.
    in_order.sort_by_key(|(_, user)| user.uid.is_none());
    let mut numbers_to_come: Vec<u32> = Vec::new();
    for (name, user) in in_order {
        let may_take = |uid: &u32| {
            if user.system {
                (900..FIRST_UID).contains(uid)
            } else {
                (FIRST_UID..=FIRST_UID + users.len() as u32).contains(uid)
            }
        };
        let is_on_disk = b.node.is_on_disk(&b.node.home_of(name))
            && (user.home.is_some() || !user.system || !user.ssh_keys.is_empty());
        let is_late = is_on_disk || (user.uid.is_none() && numbers_to_come.iter().any(may_take));
        numbers_to_come.extend(user.uid.filter(|_| is_late).map(|uid| uid.value));
        let account = User {
            name: name.to_string(),
            system: user.system,
            uid: user.uid.map(|uid| uid.value),
            home: user.home.clone(),
            shell: user.shell.clone(),
            groups: user.groups.iter().map(ToString::to_string).collect(),
            ssh_keys: user.ssh_keys.iter().map(|key| key.trim().to_owned()).collect(),
        };
        let phase = if is_late { Phase::DiskAccounts } else { Phase::Accounts };
        b.step(TaskId::MAIN, phase, step(format!("user {name}"), Action::User(account)), name.span);
        if let Some(hash) = &user.password_hash {
            set_password(b, name, hash, phase.max(Phase::Passwords));
        }
    }
    let sudoers: Vec<_> = users.iter().filter(|(_, user)| user.sudo).map(|(name, _)| name).collect();
    if let Some(first) = sudoers.first() {
        // The quotes keep a name in capitals from being read as an alias.
        let rules: String = sudoers.iter().map(|name| format!("\"{name}\" ALL=(ALL) NOPASSWD:ALL\n")).collect();
        // sudo skips a file whose name holds a dot.
        let path = AbsPath::known(format!("/etc/sudoers.d/90-{}-node", b.node.cluster.prefix().replace('.', "-")));
        b.file(path, File::new(rules, first.span).with_mode(Mode::from_bits(0o440)));
        b.package("sudo", None, first.span);
    }
}

fn set_password(b: &mut Builder<'_>, user: &str, hash: &Spanned<Text>, phase: Phase) {
    if b.secret_among(hash.holes()).is_none() {
        b.report.add(SECRET_EXPOSED, hash.span, "a password's hash must come from a secret", DECLARE_IT).confidential();
        return;
    }
    let hole = Hole::new(Source::Text(hash.raw())).then(Transform::Trim).checked(Check::Token);
    let checked = b.hole(&format!("passwords[{}]", user.trim_end_matches('$')), hole, hash.span);
    let environment = [("HASH".to_owned(), checked.raw())].into();
    let set = Exec { environment, ..exec(["sh", "-c", SET_PASSWORD, user]) };
    b.step(TaskId::MAIN, phase, step(format!("password of {user}"), Action::Exec(set)), hash.span);
}
