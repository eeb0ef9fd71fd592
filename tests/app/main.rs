//! The GitHub App: the real binary against the stand-in, on SQLite and on PostgreSQL.
#![cfg(all(feature = "app", target_os = "linux"))]

/// Makes two tests of each function that takes a database.
macro_rules! on_both_databases {
    ($($story:ident),+ $(,)?) => {$(
        mod $story {
            #[test]
            fn on_sqlite() {
                super::$story(crate::gate::Database::Sqlite);
            }

            #[test]
            fn on_postgres() {
                super::$story(crate::gate::Database::Postgres);
            }
        }
    )+};
}

mod behaviour;
mod damage;
mod faults;
mod gate;
mod github;
mod intake;
mod postgres;
mod process;
mod released;
mod running;
mod shop;
#[path = "../standin/mod.rs"]
mod standin;
mod stories;
#[path = "../support/mod.rs"]
mod support;
