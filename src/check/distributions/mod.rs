//! Rules over k3s, k0s and OpenBao.

mod agreement;
mod k0s;
mod openbao;

pub use agreement::control_planes_agree;

use super::Subject;
use crate::lower::kubernetes::{flags, service};

pub const SUBJECT: Subject = Subject {
    title: "k3s, k0s and OpenBao",
    codes: &[flags::CODES, service::CODES, agreement::CODES, k0s::CODES, openbao::CODES, crate::lower::openbao::CODES],
    cluster: k0s::cluster,
    node: |compiled, report| {
        k0s::node(&compiled.node, report);
        openbao::node(&compiled.node, report);
    },
};
