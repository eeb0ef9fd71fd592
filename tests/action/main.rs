//! The Action, `wait` and `init`: the real binary against a stand-in for GitHub.
#![cfg(feature = "app")]

#[path = "../standin/mod.rs"]
mod standin;
#[path = "../support/mod.rs"]
mod support;

mod act;
mod behaviour;
mod commands;
mod delivery;
mod init;
mod released;
mod runner;
mod running;
mod states;
mod stories;
mod wait;
