//! The mistakes that a systemd unit can hold.

crate::diagnostic::codes! {
    UNIT_SYNTAX = Error "unit-syntax", "systemd cannot read the unit's text, and so refuses to load the unit.";
    UNIT_LINE_IGNORED = Warning "unit-line-ignored",
        "A line is not `Key=value`, stands before the first section, or is swallowed by a backslash at the end of \
         the line above. systemd goes on without it.";
    UNIT_CRLF = Warning "unit-crlf",
        "A unit has Windows line ends. Tools that read or edit it on the node take the carriage return for a part \
         of each value.";
    UNIT_SECTION = Warning "unit-section",
        "A section does not exist in this type of unit, or a directive stands in the wrong section. systemd ignores \
         it. Sections whose names start with `X-` are free for any use.";
    UNIT_DIRECTIVE = Warning "unit-directive",
        "systemd 252 to 257 has no such directive, and ignores the line. Names that start with `X-` are free for \
         any use.";
    UNIT_DEPRECATED = Warning "unit-deprecated",
        "systemd complains about this directive or value at each boot, because it is obsolete or unsafe.";
    UNIT_VALUE_IGNORED = Warning "unit-value-ignored",
        "A directive does not take this value. systemd ignores it, and the unit runs with the default instead.";
    UNIT_VALUE = Error "unit-value",
        "A directive does not take this value, and the unit cannot do without it: a command, an account, a working \
         directory, or what a timer, socket or path waits for.";
    UNIT_SPECIFIER = Error "unit-specifier",
        "`%` followed by a letter or digit is a specifier, even inside quotes. With one that it does not know, \
         systemd drops the line or refuses the unit. Write `%%` for a percent sign.";
    UNIT_EXPANSION = Warning "unit-expansion",
        "systemd replaces this text before the program sees it: `%Y` in a date format is a specifier, and `${name}` \
         in a shell script is a variable of the unit. Double the `%` or the `$`.";
    UNIT_SHELL_SYNTAX = Warning "unit-shell-syntax",
        "No shell reads an `Exec` line, so a pipe, a redirection or a wildcard reaches the program as an argument.";
    UNIT_PROGRAM_MISSING = Warning "unit-program-missing",
        "Nothing writes, downloads or provides the program that a unit runs. Programs under `/usr/bin`, `/usr/sbin`, \
         `/bin`, `/sbin`, `/usr/lib` and `/usr/libexec` are assumed; list the image's others in `provided.programs`.";
    UNIT_PROGRAM_UNRUNNABLE = Error "unit-program-unrunnable",
        "The manifest puts something at the program's path that the unit cannot run: a directory, a file without an \
         execute bit for the unit's user, or a script without a `#!` line.";
    UNIT_FILE_MISSING = Warning "unit-file-missing",
        "Nothing writes a file without which the unit fails to start, such as its `EnvironmentFile=`.";
    UNIT_ACCOUNT_UNKNOWN = Warning "unit-account-unknown",
        "A unit runs as a user or group that is not in `users` and that no stock image has. It fails to start.";
    FILE_PRIVATE = Warning "file-private",
        "A service names a file that its user may not read, or a path behind a folder that its user may not enter. A \
         file that holds a secret is for its owner alone.";
    MOUNT_HIDES = Warning "mount-hides",
        "A mount unit of the manifest starts after the bundle is written, and covers a part of it.";
    PORT_TWICE = Warning "port-twice", "A socket unit listens where something else does, so one of the two fails.";
    UNIT_INCOMPLETE = Error "unit-incomplete",
        "A unit lacks a directive that its type needs, such as `ExecStart=` in a service. systemd refuses to load it.";
    UNIT_EXEC_TWICE = Error "unit-exec-twice",
        "Only a `Type=oneshot` service may have several `ExecStart=` commands. A drop-in adds to the unit's command \
         unless it first clears it with an empty `ExecStart=`.";
    UNIT_CONFLICT = Error "unit-conflict",
        "Two settings exclude each other, such as `Type=oneshot` and `Restart=always`, or a unit requires one that \
         is masked. The unit cannot start.";
    UNIT_NO_EFFECT = Warning "unit-no-effect", "A valid setting does nothing beside the unit's other settings.";
    UNIT_MISNAMED = Error "unit-misnamed",
        "systemd refuses a unit under this name. A mount, automount or swap unit is named after its path, as \
         `systemd-escape --path` spells it.";
    UNIT_NO_INSTALL = Error "unit-no-install",
        "A unit is enabled, but no `[Install]` section says what starts it, so enabling does nothing.";
    UNIT_UNKNOWN = Warning "unit-unknown",
        "A unit names another that is not in the manifest, in `provided.units`, in a package of a like name or on \
         every systemd host. Since `After=`, `Wants=` and the like may name absent units, they are reported only \
         when the name is close to a known one.";
    UNIT_CYCLE = Error "unit-cycle",
        "Units wait for each other, so systemd drops one of them, not always the same. Default \
         dependencies count: a service follows `basic.target`, a target follows what it wants, and \
         `cloud-final.service` follows `multi-user.target`.";
    UNIT_CYCLE_NETWORKD = Warning "unit-cycle-networkd",
        "An ordering cycle closes if the image enables systemd-networkd, as Debian's and Ubuntu's cloud images do. \
         There cloud-init brings the network up before `sysinit.target`, so a unit that precedes the network needs \
         `DefaultDependencies=no`.";
    UNIT_HOLDS_BOOT = Warning "unit-holds-boot",
        "A unit can wait without end while the boot waits for it. Either it follows the bootstrap unit, which starts \
         it and may wait for it, or it has no start timeout and `multi-user.target` and `cloud-final.service` follow it.";
}
