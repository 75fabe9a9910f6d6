//! sudoers: the form of each line, and the start of each command. The arguments of commands are free.

use super::Parse;
use crate::diagnostic::{closest, suggest};
use crate::source::shape::shown_key;

const ALIASES: [&str; 5] = ["User_Alias", "Runas_Alias", "Host_Alias", "Cmnd_Alias", "Cmd_Alias"];
const TAGS: &str = "NOPASSWD PASSWD NOEXEC EXEC NOSETENV SETENV NOFOLLOW FOLLOW NOLOG_INPUT LOG_INPUT NOLOG_OUTPUT \
    LOG_OUTPUT NOMAIL MAIL NOINTERCEPT INTERCEPT";
const DEFAULTS: &str = "admin_flag always_query_group_plugin always_set_home apparmor_profile authenticate \
    authfail_message badpass_message case_insensitive_group case_insensitive_user closefrom closefrom_override \
    cmddenial_message cmnd_no_wait command_timeout compress_io editor env_check env_delete env_editor env_file env_keep \
    env_reset exec_background exempt_group fast_glob fdexec fqdn group_plugin ignore_audit_errors ignore_dot \
    ignore_iolog_errors ignore_local_sudoers ignore_logfile_errors ignore_unknown_defaults insults intercept \
    intercept_allow_setid intercept_authenticate intercept_type intercept_verify iolog_dir iolog_file iolog_flush \
    iolog_group iolog_mode iolog_user lecture lecture_file lecture_status_dir legacy_group_processing limitprivs listpw \
    log_allowed log_denied log_exit_status log_format log_host log_input log_output log_passwords log_server_cabundle \
    log_server_keepalive log_server_peer_cert log_server_peer_key log_server_timeout log_server_verify log_servers \
    log_stderr log_stdin log_stdout log_subcmds log_ttyin log_ttyout log_year logfile loglinelen long_otp_prompt \
    mail_all_cmnds mail_always mail_badpass mail_no_host mail_no_perms mail_no_user mailerflags mailerpath mailfrom \
    mailsub mailto match_group_by_gid maxseq netgroup_tuple noexec noninteractive_auth pam_acct_mgmt \
    pam_askpass_service pam_login_service pam_rhost pam_ruser pam_service pam_session pam_setcred pam_silent \
    passprompt passprompt_override passprompt_regex passwd_timeout passwd_tries path_info preserve_groups privs \
    pwfeedback requiretty restricted_env_file rlimit_as rlimit_core rlimit_cpu rlimit_data rlimit_fsize rlimit_locks \
    rlimit_memlock rlimit_nofile rlimit_nproc rlimit_rss rlimit_stack role root_sudo rootpw runas_allow_unknown_id \
    runas_check_shell runas_default runaspw runchroot runcwd secure_path selinux set_home set_logname set_utmp setenv \
    shell_noargs stay_setuid sudoedit_checkdir sudoedit_follow sudoers_locale syslog syslog_badpri syslog_goodpri \
    syslog_maxlen syslog_pid targetpw timestamp_timeout timestamp_type timestampdir timestampowner tty_tickets type \
    umask umask_override use_loginclass use_netgroups use_pty user_command_timeouts utmp_runas verifypw visiblepw";
const RULE: &str = "write `USER HOST=(AS) TAG: COMMAND`, such as `ops ALL=(ALL) NOPASSWD: ALL`";
/// White space, with the backslash that joins two lines.
const BLANK: [char; 4] = [' ', '\t', '\n', '\\'];

pub fn read(parse: &mut Parse<'_>) {
    parse.each_joined_line(&[], |parse, line| {
        let line = without_comment(line).trim_end_matches(BLANK);
        let first = line.split(BLANK).next().unwrap_or_default();
        if line.is_empty() || first.starts_with("@include") {
            return;
        }
        if let Some(rest) = line.strip_prefix("Defaults").filter(|rest| !rest.starts_with(char::is_alphanumeric)) {
            return defaults(parse, rest);
        }
        let Some((left, right)) = line.split_once('=') else {
            let likely = closest(first, ["Defaults"]).map(|likely| format!("did you mean `{likely}`?"));
            return parse.fault(line, "sudo cannot read this line, which has no `=`", likely.unwrap_or(RULE.into()));
        };
        if ALIASES.contains(&first) {
            let name = left[first.len()..].trim_matches(BLANK);
            if !is_alias(name) || name == "ALL" {
                parse.fault(name, "an alias cannot have this name", "use capitals, digits and `_`");
            } else if first.starts_with('C') {
                commands(parse, right);
            }
        } else if count_lists(left) == 2 {
            commands(parse, right);
        } else {
            parse.fault(left, "sudo wants users, and then hosts, before the `=`", RULE);
        }
    });
}

/// A `#` before a digit starts a number of an account.
fn without_comment(line: &str) -> &str {
    let is_comment = |(at, _): &(usize, char)| !line[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    unquoted(line).filter(|(_, c)| *c == '#').find(is_comment).map_or(line, |(at, _)| &line[..at])
}

/// The characters that are neither escaped nor in double quotes.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut is_escaped, mut is_quoted) = (false, false);
    text.char_indices().filter(move |&(_, c)| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        match c {
            _ if was_escaped => return false,
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ => return !is_quoted,
        }
        false
    })
}

/// The parts between commas that stand in no parentheses.
fn items(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let (mut start, mut is_inside) = (0, false);
    for (at, c) in unquoted(text) {
        is_inside = c == '(' || is_inside && c != ')';
        if c == ',' && !is_inside {
            items.push(&text[start..at]);
            start = at + 1;
        }
    }
    items.push(&text[start..]);
    items.into_iter().map(|item| item.trim_matches(BLANK)).collect()
}

/// Where a list of names ends: at white space that no comma or `!` leads over.
fn end_of_list(text: &str) -> usize {
    let ends = |&(at, c): &(usize, char)| {
        c.is_ascii_whitespace()
            && !text[..at].ends_with(BLANK)
            && !text[..at].ends_with([',', '!'])
            && !text[at..].trim_start_matches(BLANK).starts_with(',')
    };
    unquoted(text).find(ends).map_or(text.len(), |(at, _)| at)
}

/// Counts no further than three.
fn count_lists(mut text: &str) -> usize {
    let mut count = 0;
    while count < 3 && !text.is_empty() {
        text = text[end_of_list(text)..].trim_start_matches(BLANK);
        count += 1;
    }
    count
}

fn is_alias(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_uppercase())
        && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

fn defaults(parse: &mut Parse<'_>, rest: &str) {
    let scope = rest.strip_prefix([':', '@', '!', '>']).map(|scope| scope.trim_start_matches(BLANK));
    for item in items(scope.map_or(rest, |scope| &scope[end_of_list(scope)..])) {
        let item = item.trim_start_matches(['!', ' ']);
        let name = item.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or(item);
        if !parse.is_full() && !DEFAULTS.split(' ').any(|known| known == name) {
            let help = suggest(name, DEFAULTS.split(' '), "see `man sudoers`");
            parse.fault(name, format!("sudo has no option {}", shown_key(name)), help);
        }
    }
}

fn commands(parse: &mut Parse<'_>, list: &str) {
    // A regular expression may hold any symbol.
    if list.contains('^') {
        return;
    }
    for item in items(list) {
        let mut rest = item;
        if item.starts_with('(') {
            let Some((_, after)) = item.split_once(')') else {
                return parse.fault(item, "this parenthesis is never closed", RULE);
            };
            rest = after;
        }
        command(parse, rest);
    }
}

/// Passes over the options and tags, and judges the word after them.
fn command(parse: &mut Parse<'_>, mut rest: &str) {
    loop {
        rest = rest.trim_start_matches(|c| BLANK.contains(&c) || c == '!');
        let (word, after) = rest.split_at(rest.find(|c| BLANK.contains(&c) || ":=".contains(c)).unwrap_or(rest.len()));
        let after = after.trim_start_matches(BLANK);
        let is_tag = TAGS.split(' ').any(|tag| tag == word);
        let is_command =
            word.starts_with('/') || ["sudoedit", "list", "sha224", "sha256", "sha384", "sha512"].contains(&word);
        match after.chars().next() {
            _ if is_command => return,
            Some(':') if is_tag => rest = &after[1..],
            Some('=') if is_alias(word) => rest = after[1..].trim_start_matches(BLANK).trim_start_matches(|c| c != ' '),
            // Another list of hosts, or another alias, follows.
            Some(':') if is_alias(word) && after.contains('=') => return,
            Some(':') => return parse.fault(word, "sudo has no such tag", suggest(word, TAGS.split(' '), "")),
            _ if is_tag => return parse.fault(word, "a colon must follow this tag", format!("write `{word}:`")),
            None if is_alias(word) => return,
            _ => {
                return parse.fault(
                    word,
                    "sudo wants a command's whole path here, or `ALL`",
                    "write it as /usr/bin/NAME",
                );
            }
        }
    }
}
