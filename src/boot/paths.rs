//! The fixed paths that only the executor knows. Those that the compiler knows too are in `bundle`.

/// For what matters only until the next boot.
pub const RUN_DIR: &str = "/run/swc-boot";
pub const LOCK_DIR: &str = "/var/lib/swc/locks";
pub const JOURNAL_DIR: &str = "/var/lib/swc/journal";
/// Why a unit has not been able to accept its bundle.
pub const UNRECEIVED_PATH: &str = "/var/lib/swc/unreceived.json";
/// An archive, while it is being put in place.
pub const INCOMING_PATH: &str = "/var/lib/swc/incoming.tar.gz";
/// Every plan that may have files on the node, by its hash.
pub const PLANS_DIR: &str = "/var/lib/swc/plans";
/// The bundle in force, and the one before it.
pub const KEPT_DIR: &str = "/var/lib/swc/bundles";
/// What an update has fetched ahead of its steps, by hash.
pub const PREFETCHED_DIR: &str = "/var/lib/swc/prefetched";
/// What each archive gave. These records are part of an image, and outlive `seal`.
pub const UNPACKED_DIR: &str = "/var/lib/swc/unpacked";
/// The time of each reload in this boot, in microseconds, one to a line.
pub const RELOADS_PATH: &str = "/run/swc-boot/reloads";
/// The files that updates have taken away in this boot, and the units that read them, each after its time.
pub const DROPPED_PATH: &str = "/run/swc-boot/dropped";
