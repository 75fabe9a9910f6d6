//! A new user's way from an empty folder to running machines.

mod boots;
mod executors;
mod guide;
mod help;
mod keys;
mod starters;
mod user;
