//! Every directive, and what it takes. The tests compare this table with a real systemd.

use super::compound::*;
use super::directives::Section::{self, Automount, Install, Mount, Scope, Service, Slice, Socket, Swap, Timer};
use super::names;
use super::values::Kind::{self, Account, After, Any, Calendar, Choice, Command, Form, Integer, List, Named, Path, Unit};
use crate::syntax::words::Quoting;

/// Traits, the kind of value, and the directives that have both.
pub type Row = (u8, Kind, &'static str);

const PLAIN: u8 = 0;
pub const RESETS: u8 = 1;
pub const EXPANDS: u8 = 2;
pub const VITAL: u8 = 4;
const TEXT: u8 = RESETS | EXPANDS;

const BOOLEAN: Kind = Choice("BOOLEAN");
const SPAN: Kind = Form(TIME_SPAN);
const UNSIGNED: Kind = Integer(0, u32::MAX as i128);
const SIGNED: Kind = Integer(i32::MIN as i128, i32::MAX as i128);
const UNITS: Kind = List(Quoting::None, &Unit(""));
const A_SIGNAL: Kind = Named("SIGTERM SIGKILL SIGINT SIGHUP SIGQUIT SIGABRT SIGUSR1 SIGUSR2 SIGWINCH SIGCONT", SIGNAL);
const ACTION: Kind = Choice(
    "none reboot reboot-force reboot-immediate poweroff poweroff-force poweroff-immediate exit exit-force soft-reboot \
     soft-reboot-force kexec kexec-force halt halt-force halt-immediate",
);
const OOM_POLICY: Kind = Choice("continue stop kill");
const PRESERVE: Kind = Choice("BOOLEAN restart");

pub const GROUPS: &[(&[Section], &[Row])] = &[
    (&[Section::Unit], UNIT),
    (&[Section::Unit], CONDITIONS),
    (&[Install], INSTALL),
    (&[Service], SERVICE),
    (&[Service, Socket, Mount, Swap], EXECUTION),
    (&[Service, Socket, Mount, Swap], SANDBOX),
    (&[Service, Socket, Mount, Swap, Slice, Scope], RESOURCES),
    (&[Service, Socket, Mount, Swap, Scope], KILLING),
    (&[Socket], SOCKET),
    (&[Timer], TIMER),
    (&[Section::Path], PATH),
    (&[Section::Unit, Service], &[
        (PLAIN, SPAN, "StartLimitInterval"),
        (PLAIN, UNSIGNED, "StartLimitBurst"),
        (PLAIN, ACTION, "StartLimitAction FailureAction"),
        (TEXT, Any, "RebootArgument"),
    ]),
    (&[Service, Scope], &[
        (PLAIN, SPAN, "RuntimeMaxSec RuntimeRandomizedExtraSec TimeoutStopSec"),
        (PLAIN, OOM_POLICY, "OOMPolicy"),
    ]),
    (&[Service, Socket], &[(TEXT | VITAL, Command, "ExecStartPre ExecStartPost ExecStopPost")]),
    (&[Service, Socket, Mount, Swap], &[(PLAIN, SPAN, "TimeoutSec")]),
    (&[Socket, Mount, Automount, Section::Path], &[(PLAIN, Form(MODE), "DirectoryMode")]),
    (&[Socket, Section::Path], &[(PLAIN, SPAN, "TriggerLimitIntervalSec"), (PLAIN, UNSIGNED, "TriggerLimitBurst")]),
    (&[Timer, Section::Path], &[(EXPANDS, Unit(""), "Unit")]),
    (&[Mount, Swap], &[(TEXT, Any, "What Options")]),
    (&[Mount, Automount], &[(TEXT | VITAL, Path(""), "Where")]),
    (&[Mount], &[(TEXT, Any, "Type"), (PLAIN, BOOLEAN, "SloppyOptions LazyUnmount ForceUnmount ReadWriteOnly")]),
    (&[Automount], &[(TEXT, Any, "ExtraOptions"), (PLAIN, SPAN, "TimeoutIdleSec")]),
    (&[Swap], &[(RESETS, Integer(-1, 32767), "Priority")]),
];

const UNIT: &[Row] = &[
    (TEXT, Any, "Description JobTimeoutRebootArgument"),
    (TEXT, List(Quoting::Plain, &Form(URL)), "Documentation"),
    (TEXT, Path(""), "SourcePath"),
    (TEXT, UNITS,
        "Requires Requisite Wants BindsTo BindTo Upholds Conflicts Before After OnSuccess OnFailure PropagatesReloadTo \
         PropagateReloadTo ReloadPropagatedFrom PropagateReloadFrom PropagatesStopTo StopPropagatedFrom PartOf \
         JoinsNamespaceOf RequiresOverridable RequisiteOverridable"),
    (TEXT, List(Quoting::Plain, &Path("")), "RequiresMountsFor WantsMountsFor"),
    (PLAIN, BOOLEAN,
        "StopWhenUnneeded RefuseManualStart RefuseManualStop AllowIsolate DefaultDependencies SurviveFinalKillSignal \
         OnFailureIsolate IgnoreOnIsolate"),
    (PLAIN,
        Choice("fail replace replace-irreversibly isolate flush ignore-dependencies ignore-requirements triggering \
                restart-dependencies"),
        "OnSuccessJobMode OnFailureJobMode"),
    (PLAIN, SPAN, "JobTimeoutSec JobRunningTimeoutSec StartLimitIntervalSec"),
    (PLAIN, ACTION, "JobTimeoutAction SuccessAction"),
    (RESETS, Integer(0, 255), "FailureActionExitStatus SuccessActionExitStatus"),
    (PLAIN, Choice("inactive inactive-or-failed"), "CollectMode"),
    (RESETS, Any, "IgnoreOnSnapshot"),
];

const CONDITIONS: &[Row] = &[
    (TEXT, Path("|!"),
        "ConditionPathExists ConditionPathExistsGlob ConditionPathIsDirectory ConditionPathIsSymbolicLink \
         ConditionPathIsMountPoint ConditionPathIsReadWrite ConditionPathIsEncrypted ConditionDirectoryNotEmpty \
         ConditionFileNotEmpty ConditionFileIsExecutable ConditionNeedsUpdate AssertPathExists AssertPathExistsGlob \
         AssertPathIsDirectory AssertPathIsSymbolicLink AssertPathIsMountPoint AssertPathIsReadWrite \
         AssertPathIsEncrypted AssertDirectoryNotEmpty AssertFileNotEmpty AssertFileIsExecutable AssertNeedsUpdate"),
    (TEXT | VITAL, After("|!", &BOOLEAN), "ConditionFirstBoot ConditionACPower AssertFirstBoot AssertACPower"),
    (TEXT | VITAL,
        After("|!", &Choice(
            "x86-64 arm64 x86 arm arm-be arm64-be ppc ppc-le ppc64 ppc64-le ia64 parisc parisc64 s390 s390x sparc sparc64 \
             mips mips-le mips64 mips64-le alpha sh sh64 m68k tilegx cris arc arc-be nios2 riscv32 riscv64 loongarch64 native",
        )),
        "ConditionArchitecture AssertArchitecture"),
    (TEXT, Any,
        "ConditionFirmware ConditionVirtualization ConditionHost ConditionKernelCommandLine ConditionKernelVersion \
         ConditionCredential ConditionSecurity ConditionCapability ConditionMemory ConditionCPUFeature ConditionCPUs \
         ConditionEnvironment ConditionUser ConditionGroup ConditionControlGroupController ConditionOSRelease \
         ConditionMemoryPressure ConditionCPUPressure ConditionIOPressure AssertVirtualization AssertHost \
         AssertKernelCommandLine AssertKernelVersion AssertCredential AssertSecurity AssertCapability AssertMemory \
         AssertCPUFeature AssertCPUs AssertEnvironment AssertUser AssertGroup AssertControlGroupController \
         AssertOSRelease AssertMemoryPressure AssertCPUPressure AssertIOPressure"),
];

const INSTALL: &[Row] =
    &[(TEXT | VITAL, List(Quoting::None, &Unit("")), "WantedBy RequiredBy UpheldBy Alias Also"), (TEXT, Any, "DefaultInstance")];

const SERVICE: &[Row] = &[
    (TEXT | VITAL, Command, "ExecCondition ExecStart ExecReload ExecStop"),
    (PLAIN, Choice("simple exec forking oneshot dbus notify notify-reload idle"), "Type"),
    (PLAIN, Choice("main cgroup"), "ExitType"),
    (PLAIN, Choice("no always on-success on-failure on-abnormal on-abort on-watchdog"), "Restart"),
    (PLAIN, Choice("normal direct debug"), "RestartMode"),
    (PLAIN, Choice("terminate abort kill"), "TimeoutStartFailureMode TimeoutStopFailureMode"),
    (PLAIN, Choice("none main exec all"), "NotifyAccess"),
    (PLAIN, SPAN, "RestartSec RestartMaxDelaySec TimeoutStartSec WatchdogSec"),
    (RESETS, SPAN, "TimeoutAbortSec"),
    (PLAIN, UNSIGNED, "RestartSteps FileDescriptorStoreMax"),
    (PLAIN, BOOLEAN, "PermissionsStartOnly RootDirectoryStartOnly RemainAfterExit GuessMainPID NonBlocking"),
    (RESETS, List(Quoting::None, &Named(names::EXIT_STATUSES, EXIT_STATUS)),
        "RestartPreventExitStatus RestartForceExitStatus SuccessExitStatus"),
    (TEXT | VITAL, Form(PID_FILE), "PIDFile"),
    (EXPANDS, Form(BUS_NAME), "BusName"),
    (PLAIN, PRESERVE, "FileDescriptorStorePreserve"),
    (TEXT, List(Quoting::None, &Unit(".socket")), "Sockets"),
    (TEXT, Path(""), "USBFunctionDescriptors USBFunctionStrings"),
    (RESETS, Form(OPEN_FILE), "OpenFile"),
    (PLAIN, A_SIGNAL, "ReloadSignal"),
    (RESETS, Any, "SysVStartPriority BusPolicy"),
];

const EXECUTION: &[Row] = &[
    (TEXT | VITAL, Path("-"), "WorkingDirectory"),
    (TEXT | VITAL, Account, "User Group"),
    (TEXT | VITAL, List(Quoting::None, &Account), "SupplementaryGroups"),
    (VITAL, BOOLEAN, "DynamicUser"),
    (RESETS, BOOLEAN, "SetLoginEnvironment MemoryKSM"),
    (PLAIN, BOOLEAN,
        "CPUSchedulingResetOnFork RemoveIPC TTYReset TTYVHangup TTYVTDisallocate SyslogLevelPrefix IgnoreSIGPIPE"),
    (RESETS, Integer(-20, 19), "Nice"),
    (RESETS, Integer(-1000, 1000), "OOMScoreAdjust"),
    (RESETS,
        List(Quoting::None, &Named(
            "default all private-anonymous shared-anonymous private-file-backed shared-file-backed elf-headers \
             private-huge shared-huge private-dax shared-dax",
            COREDUMP_PART,
        )),
        "CoredumpFilter"),
    (RESETS, Named("none realtime best-effort idle", UP_TO_3), "IOSchedulingClass"),
    (RESETS, Integer(0, 7), "IOSchedulingPriority"),
    (RESETS, Named("other batch idle fifo rr ext", UP_TO_7), "CPUSchedulingPolicy"),
    (PLAIN, Integer(0, 99), "CPUSchedulingPriority"),
    (TEXT, Form(CPUS_OR_NUMA), "CPUAffinity"),
    (RESETS, Choice("default preferred bind interleave local"), "NUMAPolicy"),
    (RESETS, Form(NODES_OR_ALL), "NUMAMask"),
    (PLAIN, Form(MODE),
        "UMask RuntimeDirectoryMode StateDirectoryMode CacheDirectoryMode LogsDirectoryMode ConfigurationDirectoryMode"),
    (TEXT, List(Quoting::C, &Form(ASSIGNMENT)), "Environment"),
    (TEXT, Path("-"), "EnvironmentFile"),
    (TEXT, List(Quoting::Plain, &Form(VARIABLE)), "PassEnvironment"),
    (TEXT, List(Quoting::C, &Form(VARIABLE_OR_ASSIGNMENT)), "UnsetEnvironment"),
    (EXPANDS, Named("null tty tty-force tty-fail socket data fd file", INPUT), "StandardInput"),
    (EXPANDS,
        Named("inherit null tty journal journal+console kmsg kmsg+console socket fd syslog syslog+console", OUTPUT),
        "StandardOutput StandardError"),
    (TEXT, Form(ESCAPED_TEXT), "StandardInputText"),
    (RESETS, Form(BASE64), "StandardInputData"),
    (TEXT, Path(""), "TTYPath NetworkNamespacePath IPCNamespacePath"),
    (RESETS, UNSIGNED, "TTYRows TTYColumns"),
    (TEXT, Any, "SyslogIdentifier PAMName UtmpIdentifier SELinuxContext AppArmorProfile SmackProcessLabel"),
    (PLAIN,
        Named(
            "kern user mail daemon auth syslog lpr news uucp cron authpriv ftp local0 local1 local2 local3 local4 local5 \
             local6 local7",
            FACILITY,
        ),
        "SyslogFacility"),
    (PLAIN, Named("emerg alert crit err warning notice info debug", UP_TO_7), "SyslogLevel LogLevelMax"),
    (PLAIN, SPAN, "LogRateLimitIntervalSec TimeoutCleanSec"),
    (PLAIN, UNSIGNED, "LogRateLimitBurst"),
    (TEXT, List(Quoting::C, &Form(JOURNAL_FIELD)), "LogExtraFields"),
    (RESETS, Any, "LogFilterPatterns Capabilities"),
    (TEXT, Form(LOG_NAMESPACE), "LogNamespace"),
    (PLAIN, Form(NANOSECONDS), "TimerSlackNSec"),
    (PLAIN, Form(COUNT_LIMIT), "LimitNOFILE LimitNPROC LimitLOCKS LimitSIGPENDING LimitRTPRIO"),
    (PLAIN, Form(SIZE_LIMIT), "LimitFSIZE LimitDATA LimitSTACK LimitCORE LimitRSS LimitAS LimitMEMLOCK LimitMSGQUEUE"),
    (PLAIN, Form(TIME_LIMIT), "LimitCPU LimitRTTIME"),
    (PLAIN, Form(NICE_LIMIT), "LimitNICE"),
    (TEXT, Form(SEARCH_PATH), "ExecSearchPath"),
    (RESETS, Choice("x86 x86-64 arm arm64"), "Personality"),
    (PLAIN, PRESERVE, "RuntimeDirectoryPreserve"),
    (TEXT, List(Quoting::Plain, &Form(OWN_DIRECTORY)),
        "RuntimeDirectory StateDirectory CacheDirectory LogsDirectory ConfigurationDirectory"),
    (RESETS, Form(SET_CREDENTIAL), "SetCredential"),
    (RESETS, Form(SET_ENCRYPTED_CREDENTIAL), "SetCredentialEncrypted"),
    (TEXT, Form(LOAD_CREDENTIAL), "LoadCredential LoadCredentialEncrypted"),
    (TEXT, Form(IMPORT_CREDENTIAL), "ImportCredential"),
    (PLAIN, Choice("init login user"), "UtmpMode"),
    (PLAIN, Choice("inherit private shared"), "KeyringMode"),
];

const SANDBOX: &[Row] = &[
    (TEXT | VITAL, Path(""), "RootDirectory RootImage RootVerity"),
    (TEXT, Any, "RootImageOptions"),
    (RESETS | VITAL, Form(IMAGE_POLICY), "RootImagePolicy ExtensionImagePolicy MountImagePolicy"),
    (RESETS, Form(ROOT_HASH), "RootHash"),
    (RESETS, Form(SIGNATURE), "RootHashSignature"),
    (TEXT, List(Quoting::Plain, &Form(IMAGE)), "ExtensionImages"),
    (TEXT, List(Quoting::Plain, &Form(MOUNTED_IMAGE)), "MountImages"),
    (TEXT, List(Quoting::Plain, &Path("-+")),
        "ReadWritePaths ReadOnlyPaths InaccessiblePaths ExecPaths NoExecPaths ExtensionDirectories ReadWriteDirectories \
         ReadOnlyDirectories InaccessibleDirectories"),
    (TEXT, List(Quoting::Plain, &Form(BIND_MOUNT)), "BindPaths BindReadOnlyPaths"),
    (TEXT, List(Quoting::Plain, &Form(PATH_WITH_OPTIONS)), "TemporaryFileSystem"),
    (PLAIN, BOOLEAN,
        "RootEphemeral NoNewPrivileges MemoryDenyWriteExecute RestrictRealtime RestrictSUIDSGID LockPersonality \
         PrivateDevices ProtectKernelTunables ProtectKernelModules ProtectKernelLogs ProtectClock PrivateNetwork \
         PrivateIPC PrivatePIDs ProtectHostname"),
    (RESETS, BOOLEAN, "PrivateMounts MountAPIVFS BindLogSockets"),
    (PLAIN, Choice("BOOLEAN disconnected"), "PrivateTmp"),
    (PLAIN, Choice("BOOLEAN self identity"), "PrivateUsers"),
    (PLAIN, Choice("BOOLEAN private strict"), "ProtectControlGroups"),
    (PLAIN, Choice("BOOLEAN full strict"), "ProtectSystem"),
    (PLAIN, Choice("BOOLEAN read-only tmpfs"), "ProtectHome"),
    (PLAIN, Choice("noaccess invisible ptraceable default"), "ProtectProc"),
    (PLAIN, Choice("all pid"), "ProcSubset"),
    (RESETS, Choice("shared slave private"), "MountFlags"),
    (RESETS,
        List(Quoting::Plain, &Choice("keep-caps keep-caps-locked no-setuid-fixup no-setuid-fixup-locked noroot noroot-locked")),
        "SecureBits"),
    (RESETS, After("~", &List(Quoting::Plain, &Named(names::CAPABILITIES, CAPABILITY))),
        "CapabilityBoundingSet AmbientCapabilities"),
    (RESETS, After("~", &List(Quoting::None, &Named(names::SYSTEM_CALLS, SYSTEM_CALL))), "SystemCallFilter SystemCallLog"),
    (RESETS,
        List(Quoting::Plain, &Choice(
            "native x86 x86-64 x32 arm arm64 loongarch64 mips mips64 mips64-n32 mips-le mips64-le mips64-le-n32 parisc \
             parisc64 ppc ppc64 ppc64-le riscv64 s390 s390x",
        )),
        "SystemCallArchitectures"),
    (RESETS, Form(ERROR_NUMBER), "SystemCallErrorNumber"),
    (RESETS, Form(NAMESPACES), "RestrictNamespaces"),
    (RESETS, After("~", &List(Quoting::Plain, &Named(names::ADDRESS_FAMILIES, ADDRESS_FAMILY))), "RestrictAddressFamilies"),
    (RESETS, List(Quoting::Plain, &Any), "RestrictFileSystems"),
];

const RESOURCES: &[Row] = &[
    (EXPANDS, Unit(".slice"), "Slice"),
    (TEXT, Form(CPUS), "AllowedCPUs StartupAllowedCPUs AllowedMemoryNodes StartupAllowedMemoryNodes"),
    (PLAIN, BOOLEAN,
        "CPUAccounting MemoryAccounting MemoryZSwapWriteback IOAccounting BlockIOAccounting TasksAccounting IPAccounting \
         CoredumpReceive"),
    (RESETS, Form(CPU_WEIGHT), "CPUWeight StartupCPUWeight"),
    (RESETS, Form(CPU_QUOTA), "CPUQuota"),
    (RESETS, SPAN, "CPUQuotaPeriodSec"),
    (RESETS, Form(MEMORY),
        "MemoryMin DefaultMemoryMin DefaultMemoryLow DefaultStartupMemoryLow MemoryLow StartupMemoryLow MemorySwapMax \
         StartupMemorySwapMax MemoryZSwapMax StartupMemoryZSwapMax"),
    (RESETS, Form(SOME_MEMORY), "MemoryHigh StartupMemoryHigh MemoryMax StartupMemoryMax MemoryLimit"),
    (TEXT, Form(DEVICE_ACCESS), "DeviceAllow"),
    (PLAIN, Choice("auto closed strict"), "DevicePolicy"),
    (RESETS, Integer(1, 10_000), "IOWeight StartupIOWeight"),
    (TEXT, Form(DEVICE_WEIGHT), "IODeviceWeight"),
    (TEXT, Form(DEVICE_RATE), "IOReadBandwidthMax IOWriteBandwidthMax IOReadIOPSMax IOWriteIOPSMax"),
    (TEXT, Form(DEVICE_LATENCY), "IODeviceLatencyTargetSec"),
    (RESETS, Any,
        "CPUShares StartupCPUShares BlockIOWeight StartupBlockIOWeight BlockIODeviceWeight BlockIOReadBandwidth \
         BlockIOWriteBandwidth NetClass"),
    (RESETS, Form(TASKS), "TasksMax"),
    (RESETS, Form(DELEGATE), "Delegate"),
    (RESETS, Form(FILE_NAME), "DelegateSubgroup"),
    (RESETS, List(Quoting::None, &Choice(CONTROLLERS)), "DisableControllers"),
    (RESETS, List(Quoting::None, &Form(ADDRESS_RANGE)), "IPAddressAllow IPAddressDeny"),
    (TEXT, Path(""), "IPIngressFilterPath IPEgressFilterPath"),
    (RESETS, Choice("auto kill"), "ManagedOOMSwap ManagedOOMMemoryPressure"),
    (RESETS, Form(SHARE), "ManagedOOMMemoryPressureLimit"),
    (RESETS, Form(AT_LEAST_A_SECOND), "ManagedOOMMemoryPressureDurationSec"),
    (PLAIN, Choice("none avoid omit"), "ManagedOOMPreference"),
    (TEXT, Form(BPF_PROGRAM), "BPFProgram"),
    (RESETS, Form(BIND_RULE), "SocketBindAllow SocketBindDeny"),
    (RESETS, After("~", &List(Quoting::Plain, &Form(INTERFACE))), "RestrictNetworkInterfaces"),
    (PLAIN, SPAN, "MemoryPressureThresholdSec"),
    (PLAIN, Choice("BOOLEAN auto skip"), "MemoryPressureWatch"),
    (RESETS, List(Quoting::Plain, &Form(NFT_SET)), "NFTSet"),
];

const KILLING: &[Row] = &[
    (PLAIN, BOOLEAN, "SendSIGKILL SendSIGHUP"),
    (RESETS, Choice("control-group mixed process none"), "KillMode"),
    (PLAIN, A_SIGNAL, "KillSignal RestartKillSignal FinalKillSignal WatchdogSignal"),
];

const SOCKET: &[Row] = &[
    (TEXT | VITAL, Form(SOCKET_ADDRESS), "ListenStream ListenDatagram"),
    (TEXT | VITAL, Form(UNIX_ADDRESS), "ListenSequentialPacket"),
    (TEXT | VITAL, Form(NETLINK_ADDRESS), "ListenNetlink"),
    (TEXT | VITAL, Path(""), "ListenFIFO ListenSpecial ListenMessageQueue ListenUSBFunction"),
    (TEXT | VITAL, Command, "ExecStopPre"),
    (TEXT | VITAL, Account, "SocketUser SocketGroup"),
    (PLAIN, Choice("udplite sctp mptcp"), "SocketProtocol"),
    (PLAIN, Choice("BOOLEAN default both ipv6-only"), "BindIPv6Only"),
    (RESETS, Form(DEVICE_TO_BIND), "BindToDevice"),
    (PLAIN, Form(MODE), "SocketMode"),
    (PLAIN, BOOLEAN,
        "Accept FlushPending Writable KeepAlive NoDelay FreeBind Transparent Broadcast PassCredentials \
         PassFileDescriptorsToExec PassSecurity PassPacketInfo ReusePort RemoveOnStop SELinuxContextFromNet"),
    (PLAIN, UNSIGNED, "Backlog MaxConnections MaxConnectionsPerSource KeepAliveProbes PollLimitBurst"),
    (PLAIN, SPAN, "KeepAliveTimeSec KeepAliveIntervalSec DeferAcceptSec PollLimitIntervalSec"),
    (PLAIN, SIGNED, "Priority IPTTL Mark MessageQueueMaxMessages MessageQueueMessageSize"),
    (PLAIN, Form(SIZE), "ReceiveBuffer SendBuffer PipeSize"),
    (RESETS, Named("low-delay throughput reliability low-cost", UP_TO_255), "IPTOS"),
    (PLAIN, Choice("BOOLEAN us usec \u{b5}s \u{3bc}s ns nsec"), "Timestamping"),
    (RESETS, Any, "TCPCongestion"),
    (TEXT, Any, "SmackLabel SmackLabelIPIn SmackLabelIPOut"),
    (TEXT, List(Quoting::Plain, &Path("")), "Symlinks"),
    (TEXT, Form(DESCRIPTOR_NAME), "FileDescriptorName"),
    (EXPANDS, Unit(".service"), "Service"),
];

const TIMER: &[Row] = &[
    (TEXT | VITAL, Calendar, "OnCalendar"),
    (TEXT | VITAL, SPAN, "OnActiveSec OnBootSec OnStartupSec OnUnitActiveSec OnUnitInactiveSec"),
    (PLAIN, BOOLEAN,
        "OnClockChange OnTimezoneChange Persistent WakeSystem RemainAfterElapse FixedRandomDelay DeferReactivation"),
    (PLAIN, SPAN, "AccuracySec RandomizedDelaySec"),
];

const PATH: &[Row] = &[
    (TEXT | VITAL, Path(""), "PathExists PathExistsGlob PathChanged PathModified DirectoryNotEmpty"),
    (PLAIN, BOOLEAN, "MakeDirectory"),
];
