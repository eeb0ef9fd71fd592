//! The App's memory, on SQLite or PostgreSQL. A change of state and the job that it calls for are one transaction.

pub mod history;
pub mod judgements;
pub mod subjects;

use std::path::Path;
use std::time::Duration;

use apalis::prelude::Task;
use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use secrecy::{ExposeSecret, SecretString};
use sqlx::migrate::Migrator;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgRow};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteRow, SqliteSynchronous};
use sqlx::{Arguments, AssertSqlSafe, Database, Encode, FromRow, PgPool, Postgres, Sqlite, SqlitePool, Type};

use crate::error::{Error, Explain, Result};

const REMEDY: &str = "Check that the database is up, has room, and is the one that PATCHGATE_DATABASE_URL names.";
const URL_REMEDY: &str = "Write postgres://USER:PASSWORD@HOST/DATABASE or sqlite://FILE, or leave it unset.";

/// GitHub gives up on a delivery after ten seconds.
const PATIENCE: Duration = Duration::from_secs(8);

/// GitHub Enterprise Server can redeliver for seven days.
const DELIVERY_DAYS: i64 = 8;

#[derive(Clone)]
pub enum Store {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

pub enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Number(i64),
    Text(&'a str),
}

pub trait Columns: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin {}
impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin> Columns for T {}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(url: Option<&SecretString>, data_dir: &Path) -> Result<Self> {
        let unreadable = |_| Error::new("PATCHGATE_DATABASE_URL is not a database URL", URL_REMEDY);
        match url.map(ExposeSecret::expose_secret) {
            None => Self::sqlite(SqliteConnectOptions::new().filename(data_dir.join("patchgate.db"))).await,
            Some(url) if url.starts_with("sqlite:") => Self::sqlite(url.parse().map_err(unreadable)?).await,
            Some(url) if url.starts_with("postgres") => Self::postgres(url.parse().map_err(unreadable)?).await,
            Some(_) => Err(Error::new("PATCHGATE_DATABASE_URL names neither PostgreSQL nor SQLite", URL_REMEDY)),
        }
    }

    async fn sqlite(options: SqliteConnectOptions) -> Result<Self> {
        let options =
            options.create_if_missing(true).journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Normal);
        // SQLite has one writer. Queueing for one connection is fair, where its own lock makes writers sleep and race.
        let pool = SqlitePoolOptions::new().max_connections(1).test_before_acquire(false).acquire_timeout(PATIENCE);
        let pool = pool.connect_with(options).await.explain("open the SQLite database", REMEDY)?;
        // Not `SqliteStorage::setup`, which turns off syncing, so that a power cut could corrupt the audit trail.
        for migrator in [SqliteStorage::migrations(), migrations()] {
            migrator.run(&pool).await.explain("migrate the database", "Use the newest patchgate that has used it.")?;
        }
        Ok(Self::Sqlite(pool))
    }

    async fn postgres(options: PgConnectOptions) -> Result<Self> {
        let pool = PgPoolOptions::new().max_connections(10).acquire_timeout(PATIENCE);
        let pool = pool.connect_with(options).await.explain("connect to PostgreSQL", REMEDY)?;
        for migrator in [PostgresStorage::migrations(), migrations()] {
            let remedy = "Connect as the database's owner, with the newest patchgate that has used it.";
            migrator.run(&pool).await.explain("migrate the database", remedy)?;
        }
        Ok(Self::Postgres(pool))
    }

    pub async fn begin(&self) -> Result<Transaction> {
        let transaction = match self {
            Self::Sqlite(pool) => pool.begin_with("BEGIN IMMEDIATE").await.map(Transaction::Sqlite),
            Self::Postgres(pool) => pool.begin().await.map(Transaction::Postgres),
        };
        transaction.explain("reach the database", REMEDY)
    }

    async fn fetch<T: Columns>(&self, sql: &'static str, values: &[Value<'_>]) -> Result<Vec<T>> {
        let rows = match self {
            Self::Sqlite(pool) => sqlx::query_as_with(sql, bind::<Sqlite>(values)?).fetch_all(pool).await,
            Self::Postgres(pool) => {
                sqlx::query_as_with(for_postgres(sql), bind::<Postgres>(values)?).fetch_all(pool).await
            }
        };
        rows.explain("use the database", REMEDY)
    }

    async fn execute(&self, sql: &'static str, values: &[Value<'_>]) -> Result<()> {
        self.fetch::<()>(sql, values).await.map(drop)
    }

    /// Subjects that wait for a reader, and judgements that wait for a runner or are running.
    pub async fn backlog(&self) -> Result<(i64, i64)> {
        let sql = "SELECT (SELECT count(*) FROM subjects WHERE due_at IS NOT NULL OR lease <> ''),
                          (SELECT count(*) FROM judgements WHERE finished = 0)";
        Ok(self.fetch(sql, &[]).await?.pop().unwrap_or_default())
    }

    /// Forgets old deliveries, finished jobs and workers that are long gone.
    pub async fn prune(&self) -> Result<()> {
        let age = [Value::Number(DELIVERY_DAYS * 86_400)];
        self.execute("DELETE FROM deliveries WHERE received_at < unixepoch() - $1", &age).await?;
        let statements = match self {
            Self::Sqlite(_) => [
                "DELETE FROM Jobs WHERE status IN ('Done', 'Killed') OR (status = 'Failed' AND attempts >= max_attempts)",
                "DELETE FROM Workers WHERE last_seen < unixepoch() - 86400
                 AND NOT EXISTS (SELECT 1 FROM Jobs WHERE lock_by = Workers.id)",
            ],
            Self::Postgres(_) => [
                "DELETE FROM apalis.jobs WHERE job_type LIKE 'patchgate-%'
                 AND (status IN ('Done', 'Killed') OR (status = 'Failed' AND attempts >= max_attempts))",
                "DELETE FROM apalis.workers WHERE worker_type LIKE 'patchgate-%' AND last_seen < now() - interval '1 day'
                 AND NOT EXISTS (SELECT 1 FROM apalis.jobs WHERE lock_by = workers.id)",
            ],
        };
        for sql in statements {
            self.execute(sql, &[]).await?;
        }
        Ok(())
    }
}

impl Transaction {
    async fn fetch<T: Columns>(&mut self, sql: &'static str, values: &[Value<'_>]) -> Result<Vec<T>> {
        let rows = match self {
            Self::Sqlite(it) => sqlx::query_as_with(sql, bind::<Sqlite>(values)?).fetch_all(&mut **it).await,
            Self::Postgres(it) => {
                sqlx::query_as_with(for_postgres(sql), bind::<Postgres>(values)?).fetch_all(&mut **it).await
            }
        };
        rows.explain("use the database", REMEDY)
    }

    async fn execute(&mut self, sql: &'static str, values: &[Value<'_>]) -> Result<()> {
        self.fetch::<()>(sql, values).await.map(drop)
    }

    async fn number(&mut self, sql: &'static str, values: &[Value<'_>]) -> Result<Option<i64>> {
        Ok(self.fetch::<(i64,)>(sql, values).await?.pop().map(|row| row.0))
    }

    /// False for a delivery that has been here before.
    pub async fn record_delivery(&mut self, id: &str, event: &str) -> Result<bool> {
        let sql = "INSERT INTO deliveries VALUES ($1, $2, unixepoch()) ON CONFLICT DO NOTHING RETURNING received_at";
        Ok(self.number(sql, &[Value::Text(id), Value::Text(event)]).await?.is_some())
    }

    pub async fn push(&mut self, queue: &str, task: Task<Vec<u8>>) -> Result<()> {
        match self {
            Self::Sqlite(it) => {
                apalis_sqlite::queries::push_tasks(&mut **it, queue, &[task]).await.explain("queue a job", REMEDY)
            }
            Self::Postgres(it) => {
                apalis_postgres::queries::push_tasks(&mut **it, queue, vec![task]).await.explain("queue a job", REMEDY)
            }
        }
    }

    pub async fn commit(self) -> Result<()> {
        let done = match self {
            Self::Sqlite(it) => it.commit().await,
            Self::Postgres(it) => it.commit().await,
        };
        done.explain("write to the database", REMEDY)
    }
}

fn migrations() -> Migrator {
    let mut migrator = sqlx::migrate!("src/app/store/migrations");
    // On SQLite, apalis keeps its own migrations under the default name.
    migrator.dangerous_set_table_name("patchgate_migrations");
    migrator
}

/// Leases go by the database's clock, since the workers' clocks may differ.
fn for_postgres(sql: &'static str) -> AssertSqlSafe<String> {
    AssertSqlSafe(sql.replace("unixepoch()", "floor(extract(epoch FROM clock_timestamp()))::bigint"))
}

fn bind<D: Database>(values: &[Value<'_>]) -> Result<D::Arguments>
where
    i64: for<'q> Encode<'q, D> + Type<D>,
    String: for<'q> Encode<'q, D> + Type<D>,
{
    let mut arguments = D::Arguments::default();
    for value in values {
        let added = match *value {
            Value::Number(number) => arguments.add(number),
            Value::Text(text) => arguments.add(text.to_owned()),
        };
        added.explain("encode a value for the database", REMEDY)?;
    }
    Ok(arguments)
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).explain("encode a record", "Report this as a bug.")
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).explain("read a stored record", "Run the same patchgate on the server and all workers.")
}
