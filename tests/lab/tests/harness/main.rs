//! The harness is held to what it promises, since every boot test leans on it.

mod cluster;
mod modes;
mod nodes;
mod servers;
mod workflows;
