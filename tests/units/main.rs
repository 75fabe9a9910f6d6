//! The rules over units, against their own expectations and against a real systemd.

mod cases;
mod directives;
mod manifest;
mod nodes;
mod shipped;
