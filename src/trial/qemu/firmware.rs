//! UEFI firmware, found through the descriptors that distributions install for QEMU.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::escape;
use crate::bundle::{Arch, Invalid};
use crate::trial::folder;

const VARIABLES: &str = "uefi-variables";
/// Firmware with one of these would refuse an unsigned boot loader, or need more of the machine.
const UNWANTED: [&str; 2] = ["enrolled-keys", "requires-smm"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Firmware {
    Bios,
    Uefi,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Uefi {
    executable: Flash,
    nvram_template: Flash,
}

#[derive(Clone, Deserialize)]
struct Flash {
    filename: String,
    format: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Descriptor {
    interface_types: Vec<String>,
    mapping: Uefi,
    targets: Vec<Target>,
    features: Vec<String>,
}

#[derive(Deserialize)]
struct Target {
    architecture: String,
}

impl Uefi {
    pub fn find(arch: Arch) -> Result<Self, Invalid> {
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let beside_qemu = std::env::split_paths(&search_path).map(|folder| folder.join("../share/qemu/firmware"));
        let folders = ["/etc/qemu/firmware", "/usr/share/qemu/firmware"].map(PathBuf::from).into_iter();
        let mut files: Vec<_> = folders.chain(beside_qemu).flat_map(fs::read_dir).flatten().flatten().collect();
        // Their names give their rank.
        files.sort_by_key(fs::DirEntry::file_name);
        let read = |file: &fs::DirEntry| serde_json::from_slice::<Descriptor>(&fs::read(file.path()).ok()?).ok();
        files.iter().filter_map(read).find(|it| it.fits(arch)).map(|it| it.mapping).ok_or_else(|| {
            let (debian, fedora) =
                if arch == Arch::X86_64 { ("ovmf", "edk2-ovmf") } else { ("qemu-efi-aarch64", "edk2-aarch64") };
            let fix = format!("install the package {debian} on Debian and Ubuntu, or {fedora} on Fedora");
            Invalid::new(format!("the image needs UEFI, and QEMU has no such firmware for {arch}"), fix)
        })
    }

    /// Gives a machine that runs in `place` its own copy of the variables, and the arguments for QEMU.
    pub fn install(&self, place: &Path) -> Result<[String; 4], Invalid> {
        let Self { executable, nvram_template } = self;
        let template = fs::read(&nvram_template.filename).map_err(|error| {
            Invalid::new(format!("cannot read {}: {error}", nvram_template.filename), "install the firmware again")
        })?;
        folder::write(&place.join(VARIABLES), &template)?;
        let code = format!("if=pflash,readonly=on,format={},file={}", executable.format, escape(&executable.filename));
        let variables = format!("if=pflash,format={},file={VARIABLES}", nvram_template.format);
        Ok(["-drive".into(), code, "-drive".into(), variables])
    }
}

impl Descriptor {
    fn fits(&self, arch: Arch) -> bool {
        self.interface_types.iter().any(|kind| kind == "uefi")
            && self.targets.iter().any(|target| target.architecture == arch.to_string())
            && !self.features.iter().any(|feature| UNWANTED.contains(&feature.as_str()))
            && Path::new(&self.mapping.executable.filename).exists()
    }
}
