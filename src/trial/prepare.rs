//! From a manifest to machines that are ready to power on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disks::Disks;
use super::first_boot::{self, Additions};
use super::images::{self, Image};
use super::lan::addresses::{AddressPlan, Wiring};
use super::lan::dns::Names;
use super::lan::web::Site;
use super::limits;
use super::qemu::{Boot, Firmware, Hardware, Uefi};
use super::values::{Delivery, Values};
use super::{Options, served};
use crate::blueprint::{Compiled, Inputs};
use crate::bundle::{Arch, Invalid, published_path};
use crate::check;
use crate::diagnostic::Report;
use crate::emit::{Carrier, Form, Target};
use crate::pipeline;
use crate::profile::FirstBoot;
use crate::resolve::{Member, Node, Project};

/// kubeadm refuses less.
const CLUSTER_SIZE: (u16, u32) = (2, 2048);
const HOST_SIZE: (u16, u32) = (1, 1024);
/// The systems that use Ignition ask for this much.
const IGNITION_MEBIBYTES: u32 = 2048;

/// A node with its user-data, as `swc-gen bundle` would write it.
pub struct Built<'a> {
    pub compiled: Compiled<'a>,
    target: Target,
    user_data: Vec<u8>,
    /// By their paths below `baseUrl`.
    pub published: Vec<(String, Arc<[u8]>)>,
    deliveries: Vec<Delivery>,
}

pub struct Machine<'a> {
    pub compiled: Compiled<'a>,
    pub hardware: Hardware,
    pub wiring: Wiring,
    pub deliveries: Vec<Delivery>,
}

pub struct Trial<'a> {
    pub machines: Vec<Machine<'a>>,
    pub plan: AddressPlan,
    pub names: Arc<Names>,
    pub site: Arc<Site>,
}

impl Machine<'_> {
    pub fn name(&self) -> &str {
        &self.wiring.host_name
    }
}

/// Use the result only if `report` then has no error.
pub fn build<'a>(
    project: &'a Project,
    members: &[&'a Member],
    options: &Options,
    values: &Values,
    report: &mut Report,
    limits: &mut Report,
) -> Result<Vec<Built<'a>>, Invalid> {
    let inputs = Inputs {
        material: values.material(project)?,
        executors: pipeline::bundle::executors_for(project, &options.executor)?,
    };
    let mut built = Vec::new();
    for member in members {
        let mut found = Report::default();
        let mut own_limits = Report::default();
        let mut compiled = project.compile(member, &inputs, &mut found);
        let deliveries = values.supply(&mut compiled, &inputs.material, &mut own_limits);

        let carrier = Carrier::native(compiled.node.system());
        check::delivery::warn_unused(&compiled, &[carrier], &mut found);
        let shipment = pipeline::shipment(&compiled, &inputs, &mut found);
        let mut fitted = shipment.carry(carrier);
        check::delivery::size(&compiled, &fitted, &mut found);
        check::waive(&compiled.node, &mut found);
        report.absorb(&member.name, found);
        limits.absorb(&member.name, own_limits);

        let stubbed = fitted.published.take().map(pipeline::index::stubbed);
        let published = compiled.blueprint.published.iter().chain(&stubbed);
        let published = published.map(|file| (published_path(file.sha256, &file.name), file.bytes.clone())).collect();
        // Only the platform's own data source takes base64 off.
        let user_data =
            if fitted.form == Form::GzipBase64 { fitted.unpacked().unwrap_or_default() } else { fitted.bytes };
        built.push(Built { compiled, target: shipment.target, user_data, published, deliveries });
    }
    Ok(built)
}

/// `images` has one for each node. Writes only in `scratch`.
pub fn assemble<'a>(
    project: &'a Project,
    built: Vec<Built<'a>>,
    images: &[&Path],
    options: &Options,
    scratch: &Path,
    limits: &mut Report,
) -> Result<Trial<'a>, Invalid> {
    let cluster = &project.cluster;
    let nodes: Vec<&Node<'_>> = built.iter().map(|each| &each.compiled.node).collect();
    let members: Vec<&Member> = nodes.iter().map(|node| node.member).collect();
    check_memory(&nodes, options)?;
    let mut site = served::site(cluster, &built, options, limits)?;
    let authority = site.secure()?;
    let mut plan = AddressPlan::new(cluster, &nodes, site.addresses());
    limits::of_cluster(cluster, &members, limits);

    let mut inspected: BTreeMap<PathBuf, Image> = BTreeMap::new();
    let mut machines = Vec::new();
    for (Built { compiled, target, user_data, deliveries, .. }, path) in built.into_iter().zip(images) {
        let node = &compiled.node;
        let arch = images::arch_of(node);
        let mut own_limits = Report::default();
        let mut wiring = plan.wire(node)?;
        let disks = Disks::of(node, &mut own_limits);
        limits::of_node(&compiled, &wiring, &mut own_limits);
        if !options.online {
            limits::offline(&compiled, arch, &site, &mut own_limits);
        }
        limits.absorb(&node.member.name, own_limits);

        let additions = Additions::new(node, &disks, authority.as_deref());
        let boot: Boot = match node.system().first_boot {
            FirstBoot::CloudInit => additions.seed(target, user_data, &wiring),
            FirstBoot::Ignition => {
                let reference = match first_boot::inline(&user_data) {
                    Some(reference) => reference,
                    None => first_boot::served(user_data, plan.lease_for_initramfs(&mut wiring)?, &mut site),
                };
                additions.ignition(node, reference, &wiring)
            }
        };
        if !inspected.contains_key(*path) {
            inspected.insert(path.into(), Image::inspect(path, scratch)?);
        }
        let image = inspected[*path].clone();
        let (cpus, mebibytes) = size(node, options);
        let uefi = uefi(arch, &image, options.firmware)?;
        let hardware = Hardware { arch, cpus, mebibytes, image, uefi, disks, cards: wiring.cards.clone(), boot };
        machines.push(Machine { compiled, hardware, wiring, deliveries });
    }

    let mut names = Names { served: site.names(), is_online: options.online, ..Names::default() };
    if let Some(endpoint) = cluster.kubernetes.as_ref().and_then(|kubernetes| kubernetes.endpoint.as_ref()) {
        // Even online, the name must not lead to the real cluster.
        let stand_in = limits::endpoint_stand_in(cluster, &members).map(|founder| &founder.name);
        let founder = machines.iter().filter(|machine| Some(&machine.compiled.node.member.name) == stand_in);
        let addresses = founder.flat_map(|machine| &machine.wiring.cards).flat_map(|card| card.addresses.clone());
        names.fixed.insert(endpoint.host.clone(), addresses.collect());
    }
    Ok(Trial { machines, plan, names: names.into(), site: site.into() })
}

/// Processors, and memory in MiB.
fn size(node: &Node<'_>, options: &Options) -> (u16, u32) {
    let (cpus, mut mebibytes) = if node.cluster.kubernetes.is_some() { CLUSTER_SIZE } else { HOST_SIZE };
    if node.system().first_boot == FirstBoot::Ignition {
        mebibytes = mebibytes.max(IGNITION_MEBIBYTES);
    }
    (options.cpus.unwrap_or(cpus), options.memory.unwrap_or(mebibytes))
}

fn check_memory(nodes: &[&Node<'_>], options: &Options) -> Result<(), Invalid> {
    let wanted: u64 = nodes.iter().map(|node| u64::from(size(node, options).1)).sum();
    let system = rustix::system::sysinfo();
    let present = (system.totalram as u64).saturating_mul(system.mem_unit.into()) >> 20;
    if wanted <= present {
        return Ok(());
    }
    let cause = format!("the nodes need {wanted} MiB of memory, and this machine has {present}");
    Err(Invalid::new(cause, "start fewer with `--node`, or give each less with `--memory`"))
}

fn uefi(arch: Arch, image: &Image, chosen: Option<Firmware>) -> Result<Option<Uefi>, Invalid> {
    match (arch, chosen) {
        (Arch::X86_64, Some(Firmware::Bios)) => Ok(None),
        (Arch::X86_64, None) if image.has_boot_code => Ok(None),
        (_, Some(Firmware::Bios)) => Err(Invalid::new(format!("{arch} has no BIOS"), "leave `--firmware` out")),
        _ => Uefi::find(arch).map(Some),
    }
}
