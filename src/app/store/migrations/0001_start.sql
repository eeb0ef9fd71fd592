-- One dialect that SQLite and PostgreSQL both read. Times are Unix seconds.

CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    event TEXT NOT NULL,
    received_at BIGINT NOT NULL
);
CREATE INDEX deliveries_by_age ON deliveries (received_at);

-- A pull request (named by its number) or a merge group (by its branch).
CREATE TABLE subjects (
    repository_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    repository TEXT NOT NULL,
    installation BIGINT NOT NULL,
    due_at BIGINT,
    failures BIGINT NOT NULL DEFAULT 0,
    lease TEXT NOT NULL DEFAULT '',
    lease_until BIGINT NOT NULL DEFAULT 0,
    rechecks BIGINT NOT NULL DEFAULT 0,
    holdout_runs BIGINT NOT NULL DEFAULT 0,
    head TEXT NOT NULL DEFAULT '',
    standing TEXT NOT NULL DEFAULT 'pending',
    seen TEXT NOT NULL DEFAULT '',
    queue_base TEXT NOT NULL DEFAULT '',
    checks TEXT NOT NULL DEFAULT '',
    recorded TEXT NOT NULL DEFAULT '',
    posted TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (repository_id, name)
);
CREATE INDEX subjects_by_head ON subjects (repository_id, head);
CREATE INDEX subjects_due ON subjects (repository_id) WHERE due_at IS NOT NULL;
CREATE INDEX subjects_busy ON subjects (name) WHERE due_at IS NOT NULL OR lease <> '';
CREATE INDEX subjects_open ON subjects (installation) WHERE standing <> 'closed';

-- The current judgement of each open subject. Replacing the row cancels its run.
CREATE TABLE judgements (
    id TEXT PRIMARY KEY,
    repository_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    brief TEXT NOT NULL,
    report TEXT NOT NULL,
    finished BIGINT NOT NULL,
    starts BIGINT NOT NULL DEFAULT 0,
    lease TEXT NOT NULL DEFAULT '',
    lease_until BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX judgements_by_subject ON judgements (repository_id, name);
CREATE INDEX judgements_running ON judgements (repository_id) WHERE finished = 0;

-- The audit trail. Rows are only ever added.
CREATE TABLE history (
    id TEXT PRIMARY KEY,
    at_micros BIGINT NOT NULL,
    repository TEXT NOT NULL,
    name TEXT NOT NULL,
    entry TEXT NOT NULL
);
CREATE INDEX history_by_time ON history (at_micros);
CREATE INDEX history_by_subject ON history (repository, name, at_micros);
