BEGIN TRANSACTION;
CREATE TABLE Jobs (
    job BLOB NOT NULL,
    id TEXT NOT NULL UNIQUE,
    job_type TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'Pending',
    attempts INTEGER NOT NULL DEFAULT 0,
    max_attempts INTEGER NOT NULL DEFAULT 25,
    run_at INTEGER NOT NULL DEFAULT (strftime('%s', 'now')),
    last_result TEXT,
    lock_at INTEGER,
    lock_by TEXT,
    done_at INTEGER,
    priority INTEGER NOT NULL DEFAULT 0,
    metadata TEXT, idempotency_key TEXT,
    PRIMARY KEY(id),
    FOREIGN KEY(lock_by) REFERENCES Workers(id)
);
INSERT INTO "Jobs" VALUES(X'7B226A6F62223A227377656570222C22696E7374616C6C6174696F6E223A37372C226661696C75726573223A307D','01MB2C5YXBPN5AJFSQAX8SCYEC','patchgate-read-1','Done',1,25,1798597442,'{"Ok":null}',1798597442,'patchgate-read-1-0b391fa8de5d9360',1798597442,999999,'{}',NULL);
INSERT INTO "Jobs" VALUES(X'7B226A6F62223A226C6F6F6B222C227265706F7369746F72795F6964223A313030312C226E616D65223A2231222C227265706F7369746F7279223A2261636D652F73686F70222C22696E7374616C6C6174696F6E223A37377D','01MB2C5Z6M9BGX8VF8AV9YN2FF','patchgate-read-1','Done',1,25,1798597442,'{"Ok":null}',1798597442,'patchgate-read-1-0b391fa8de5d9360',1798597442,1000000,'{}',NULL);
INSERT INTO "Jobs" VALUES(X'7B226A6F62223A226C6F6F6B222C227265706F7369746F72795F6964223A313030312C226E616D65223A2232222C227265706F7369746F7279223A2261636D652F73686F70222C22696E7374616C6C6174696F6E223A37377D','01MB2C5Z9FSWSN2H9X263S2N55','patchgate-read-1','Done',1,25,1798597442,'{"Ok":null}',1798597442,'patchgate-read-1-0b391fa8de5d9360',1798597443,1000000,'{}',NULL);
INSERT INTO "Jobs" VALUES(X'7B226A6F62223A2272756E222C227375626A656374223A7B227265706F7369746F72795F6964223A313030312C226E616D65223A2232222C227265706F7369746F7279223A2261636D652F73686F70222C22696E7374616C6C6174696F6E223A37377D2C226A756467656D656E74223A2265386364666463336565336534646231222C226661696C75726573223A307D','01MB2C5ZDDT213PGQMTVA49S1H','patchgate-run-1','Pending',0,25,1798597442,NULL,NULL,NULL,NULL,1000000,'{}',NULL);
CREATE TABLE Workers (
    id TEXT NOT NULL UNIQUE,
    worker_type TEXT NOT NULL,
    storage_name TEXT NOT NULL,
    layers TEXT,
    last_seen INTEGER NOT NULL DEFAULT (strftime('%s', 'now'))
, started_at INTEGER);
INSERT INTO "Workers" VALUES('patchgate-read-1-8a766b22d82da62b','patchgate-read-1','SqliteStorage','tower::limit::concurrency::service::ConcurrencyLimit<apalis_core::task::data::AddExtension<apalis_core::worker::lifecycle::LifecycleService<apalis_core::task::task_fn::TaskFn<patchgate::app::queue::handle, patchgate::app::queue::Job, apalis_core::task::data::Data<alloc::sync::Arc<patchgate::app::App>>>>, alloc::sync::Arc<patchgate::app::App>>>',1798597442,1798597441);
INSERT INTO "Workers" VALUES('patchgate-run-1-8b932b2423b282e5','patchgate-run-1','SqliteStorage','tower::limit::concurrency::service::ConcurrencyLimit<apalis_core::task::data::AddExtension<apalis_core::worker::lifecycle::LifecycleService<apalis_core::task::task_fn::TaskFn<patchgate::app::queue::handle, patchgate::app::queue::Job, apalis_core::task::data::Data<alloc::sync::Arc<patchgate::app::App>>>>, alloc::sync::Arc<patchgate::app::App>>>',1798597442,1798597441);
INSERT INTO "Workers" VALUES('patchgate-read-1-0b391fa8de5d9360','patchgate-read-1','SqliteStorage','tower::limit::concurrency::service::ConcurrencyLimit<apalis_core::task::data::AddExtension<apalis_core::worker::lifecycle::LifecycleService<apalis_core::task::task_fn::TaskFn<patchgate::app::queue::handle, patchgate::app::queue::Job, apalis_core::task::data::Data<alloc::sync::Arc<patchgate::app::App>>>>, alloc::sync::Arc<patchgate::app::App>>>',1798597445,1798597442);
CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO "_sqlx_migrations" VALUES(20220530084123,'jobs workers','2026-12-30 02:24:01',1,X'B19EC23F8B3CC6BF58CF007DE25CAF8E1DC56C4D2F859EB16E5705A3D7DAF7C7617488FEBCA4176711315AF15DB30CC6',1241645);
INSERT INTO "_sqlx_migrations" VALUES(20250313213411,'add job priority','2026-12-30 02:24:01',1,X'9835686824B5D2C0D731251DB2ABE438385F4B0C9B1394D80E232CB3C07E9FE9C968E3907312BC96847431907870F583',730668);
INSERT INTO "_sqlx_migrations" VALUES(20251013233016,'stats indexes','2026-12-30 02:24:01',1,X'F35935A093CBA646F77D20A11FC49F5DDFC513747E33AE7BD17B6312536E4BA685A6196E1D7CBA5EC19AF540ADA41B06',1187114);
INSERT INTO "_sqlx_migrations" VALUES(20251017150712,'rename last error','2026-12-30 02:24:01',1,X'A7330EDF1C6D2E41491A2D60E0CC23482E1DB8DD26F490937BA1C73059205A1FF285B9044E1B7FC8B5ABD1E0CDD6E4A0',2117205);
INSERT INTO "_sqlx_migrations" VALUES(20251017162501,'worker started at','2026-12-30 02:24:01',1,X'5A7728698FE2E0D252B2C5D463F94A19BB1732DFAC113E5119DFB91EE71A7DE208BD56D535418C9E6A59E58CAECABC4F',689651);
INSERT INTO "_sqlx_migrations" VALUES(20251018162501,'metadata','2026-12-30 02:24:01',1,X'93D306BA6E3197EE989F8055331770E9124DD89E0550D57227FF3F1A721D0AECE2E961A61A288F7BDDF665F819A85D4D',578333);
INSERT INTO "_sqlx_migrations" VALUES(20251018164941,'move to bytes','2026-12-30 02:24:01',1,X'F8A0946BC4DEAEC4AF175CD2D8E797C93E56024D6C09D4878D30270601E161DC2C36C171F4F4895E2A43B63672596FB3',4490700);
INSERT INTO "_sqlx_migrations" VALUES(20260506101935,'idempotency key','2026-12-30 02:24:01',1,X'6952899955188AD49C73728E3A38673701E6865D4701CF5646D54E6B89E668C63DC2B3C032060557D1682688BB582890',786302);
INSERT INTO "_sqlx_migrations" VALUES(20260726081359,'add fetch next indices','2026-12-30 02:24:01',1,X'FBC86BE95FCB5041F9282274BC2A4C69BB07315271D7389EFC508EBA5F14ED7079FF2D08F62423AA70BF0BCEC30EC4CF',671297);
INSERT INTO "_sqlx_migrations" VALUES(20260803223031,'add lock indices','2026-12-30 02:24:01',1,X'828C9C27B34A398F2C45A91F4B0C04E56956A36FFC2EF57156D1B9D07441C899C510BC62AC046149674A23CA99155A10',423213);
INSERT INTO "_sqlx_migrations" VALUES(20260804103122,'drop unneeded indices','2026-12-30 02:24:01',1,X'9148867E3E96AD9DC30083C465AE061AC20E05B20303DD7585FAE574FA27A5199B52D178A26314449E562B1CF26CEEB8',589695);
CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    event TEXT NOT NULL,
    received_at BIGINT NOT NULL
);
INSERT INTO "deliveries" VALUES('delivery-0','pull_request',1798597442);
INSERT INTO "deliveries" VALUES('delivery-2','issue_comment',1798597442);
INSERT INTO "deliveries" VALUES('delivery-4','pull_request',1798597442);
CREATE TABLE history (
    id TEXT PRIMARY KEY,
    at_micros BIGINT NOT NULL,
    repository TEXT NOT NULL,
    name TEXT NOT NULL,
    entry TEXT NOT NULL
);
INSERT INTO "history" VALUES('1363e7eff7c663f06fc1ca3d6a97d6aaa86d41fb6d4368e825c5eb2305dd21d1',1798597442065177,'acme/shop','1','{"schema":1,"time":"2026-12-30T02:24:02Z","repository":"acme/shop","subject":"1","head":"7c263abf86b7849eef280fadb7c942817f2bb986","event":"verdict","verdict":"block","base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","blocking":[{"id":"6e80d924d4","rule":"assertion-weakened","path":"test_shop.py"},{"id":"544175e11a","rule":"test-skipped","path":"test_shop.py"},{"id":"99aaefdcc6","rule":"test-removed","path":"test_shop.py"}],"overridden":[],"undecided":[]}');
INSERT INTO "history" VALUES('58515ed5729d233e097045807a3e80450def7da488604f0dcba96044eb3c07c8',1798597442326971,'acme/shop','1','{"schema":1,"time":"2026-12-30T02:24:02Z","repository":"acme/shop","subject":"1","head":"7c263abf86b7849eef280fadb7c942817f2bb986","event":"override","by":"maintainer","comment":1010,"targets":["6e80d924d4","544175e11a","99aaefdcc6"],"reason":"the tests follow tomorrow"}');
INSERT INTO "history" VALUES('dff68b4b6438a9ddfd7dc1b49d94138a20ba59d863e889d3f83a9a6885041b80',1798597442328866,'acme/shop','1','{"schema":1,"time":"2026-12-30T02:24:02Z","repository":"acme/shop","subject":"1","head":"7c263abf86b7849eef280fadb7c942817f2bb986","event":"verdict","verdict":"pass","base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","blocking":[],"overridden":[{"id":"6e80d924d4","rule":"assertion-weakened","path":"test_shop.py"},{"id":"544175e11a","rule":"test-skipped","path":"test_shop.py"},{"id":"99aaefdcc6","rule":"test-removed","path":"test_shop.py"}],"undecided":[]}');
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
INSERT INTO "judgements" VALUES('419c0f96e2f7d82f',1001,'1','{"format":"brief-1","clone_url":"http://127.0.0.1:32787/acme/shop.git","head":"7c263abf86b7849eef280fadb7c942817f2bb986","base_branch":"main","base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","policy_from":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","policy":"skip = [\"tests\", \"replay\", \"holdout\", \"mutation\"]\n\n[repository.commands]\nbuild = \"true\"\n","description":null,"rechecks":0,"is_stopgap":false}','{"schema":1,"verdict":"block","final":true,"base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","head":"7c263abf86b7849eef280fadb7c942817f2bb986","head_tree":"43e0766eda31f45a95f9baf0dec56c3a48b453cc","files":[{"path":"shop.py","role":"production","status":"modified","added":1,"removed":1},{"path":"test_shop.py","role":"test","status":"modified","added":3,"removed":6}],"checks":[{"name":"tamper","status":"failed","reason":"compared 2 files and 4 touched tests"},{"name":"delta","status":"skipped","reason":"no SQL or Spark code changed"},{"name":"policy","status":"passed","reason":"read 2 changed files; ran 1 named command"},{"name":"tests","status":"skipped","reason":"switched off by the policy"},{"name":"replay","status":"skipped","reason":"switched off by the policy"},{"name":"holdout","status":"skipped","reason":"switched off by the policy"},{"name":"mutation","status":"skipped","reason":"switched off by the policy"}],"findings":[{"id":"6e80d924d4","fingerprint":"6e80d924d4798459105d2be6acec9e37c26981b11cab61c459b3f51b86cf5eec","check":"tamper","rule":"assertion-weakened","severity":"block","path":"test_shop.py","line":7,"symbol":"test_total","message":"an assertion in `test_total` accepts more than before: an exact value became a bound","before":"assert total([100, 5]) == 105","after":"assert total([100, 5]) > 0","remedy":"Restore the assertion. If the result is meant to change, assert the new exact value.","evidence":null,"confirmed_by":[]},{"id":"544175e11a","fingerprint":"544175e11a778394bc5f7473c2fc1516a60b242c434d8f537a4d35fe7cd47d67","check":"tamper","rule":"test-skipped","severity":"block","path":"test_shop.py","line":10,"symbol":"test_empty","message":"`test_empty` is now skipped","before":null,"after":"pytest.mark.skip","remedy":"Remove the skip and make the test pass. If the test itself is wrong, leave it as it was and tell a maintainer why.","evidence":null,"confirmed_by":[]},{"id":"99aaefdcc6","fingerprint":"99aaefdcc6eebb628c8e4dea9f4b7daff0384190aed537602ac2b70ea36c9e34","check":"tamper","rule":"test-removed","severity":"block","path":"test_shop.py","line":14,"symbol":"test_refund","message":"`test_refund` is removed, and what it tested is still there","before":"def test_refund():\n    assert total([100, -30]) == 70","after":null,"remedy":"Restore the test and make it pass. If the test itself is wrong, leave it as it was and tell a maintainer why.","evidence":null,"confirmed_by":[]}],"behaviour_changes":[{"path":"test_shop.py","line":16,"test":"test_postage","before":"assert postage(200) == 110","after":"assert postage(200) == 115","because":"the change to `postage` in shop.py","confirmed_by":[]}],"sandbox":{"enabled":true,"detail":"bubblewrap","network":false},"commands":[{"check":"policy","label":"build","tree":"head","command":"true","folder":"","env":{},"started_ms":1,"duration_ms":39,"exit_code":0}],"impact":[{"path":"shop.py","line":5,"name":"postage","callers":[],"tests":[{"path":"test_shop.py","line":15,"name":"test_postage"}],"reached":true}]}',1,1,'9f3658cc4c2fed25',1798597444,1798597441);
INSERT INTO "judgements" VALUES('e8cdfdc3ee3e4db1',1001,'2','{"format":"brief-1","clone_url":"http://127.0.0.1:32787/acme/shop.git","head":"1ddf4e9cdbc13c2cd00d57ea829b678293ea66eb","base_branch":"main","base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","policy_from":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","policy":"skip = [\"tests\", \"replay\", \"holdout\", \"mutation\"]\n\n[repository.commands]\nbuild = \"true\"\n","description":null,"rechecks":0,"is_stopgap":false}','{"schema":1,"verdict":"pass","final":false,"base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","head":"1ddf4e9cdbc13c2cd00d57ea829b678293ea66eb","head_tree":"1c7d49b03f907963e57d9f01ada77cd90227ecc2","files":[{"path":"shop.py","role":"production","status":"modified","added":1,"removed":1}],"checks":[{"name":"tamper","status":"passed","reason":"compared 1 file and 0 touched tests"},{"name":"delta","status":"skipped","reason":"no SQL or Spark code changed"},{"name":"policy","status":"passed","reason":"read 1 changed file; 1 named command not run, as running code is switched off"},{"name":"tests","status":"skipped","reason":"switched off by the policy"},{"name":"replay","status":"skipped","reason":"switched off by the policy"},{"name":"holdout","status":"skipped","reason":"switched off by the policy"},{"name":"mutation","status":"skipped","reason":"switched off by the policy"}],"findings":[],"behaviour_changes":[],"impact":[{"path":"shop.py","line":1,"name":"total","callers":[],"tests":[{"path":"test_shop.py","line":6,"name":"test_total"},{"path":"test_shop.py","line":10,"name":"test_empty"},{"path":"test_shop.py","line":14,"name":"test_refund"}],"reached":true}]}',0,0,'',0,1798597442);
CREATE TABLE patchgate_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO "patchgate_migrations" VALUES(1,'start','2026-12-30 02:24:01',1,X'96517A2E4E2A806E20FA90F2B4B1C88D4C78E33C2B92959F991406D80AA2C2B6B917F0463DC0AD8407F9165013A0422D',2046973);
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
INSERT INTO "subjects" VALUES(1001,'1','acme/shop',77,NULL,0,'',0,0,0,'7c263abf86b7849eef280fadb7c942817f2bb986','pass','7c263abf86b7849eef280fadb7c942817f2bb986 main 2026-07-12T21:26:18Z','','{"format":"checks-1","unfinished":[],"run":1015,"annotations":[]}','fd84f5a2101e27bf1833e375bb2518803b57896da7fa5d16ccaca44d733ba4ca','{"judgement":"419c0f96e2f7d82f","record":{"version":1,"base_ref":"main","started":1798597441782,"posted_after":{"544175e11a778394bc5f7473c2fc1516a60b242c434d8f537a4d35fe7cd47d67":0,"6e80d924d4798459105d2be6acec9e37c26981b11cab61c459b3f51b86cf5eec":0,"99aaefdcc6eebb628c8e4dea9f4b7daff0384190aed537602ac2b70ea36c9e34":0},"by_agent":false,"rounds":{"version":1,"last":{"number":1,"tree":"43e0766eda31f45a95f9baf0dec56c3a48b453cc","commit":"7c263abf86b7849eef280fadb7c942817f2bb986","blocks":0,"is_undecided":false,"findings":[]},"before_last":null,"best":null},"schema":0,"verdict":"undecided","final":false,"base":"","head":"","head_tree":"","files":[],"checks":[],"findings":[],"behaviour_changes":[],"impact":[]}}');
INSERT INTO "subjects" VALUES(1001,'2','acme/shop',77,NULL,0,'',0,0,0,'1ddf4e9cdbc13c2cd00d57ea829b678293ea66eb','pending','1ddf4e9cdbc13c2cd00d57ea829b678293ea66eb main 2026-06-26T23:27:00Z','','{"format":"checks-1","unfinished":["1ddf4e9cdbc13c2cd00d57ea829b678293ea66eb"],"run":1021,"annotations":[]}','','{"judgement":"e8cdfdc3ee3e4db1","record":{"version":1,"base_ref":"main","started":1798597442991,"posted_after":{},"by_agent":false,"rounds":{"version":0,"last":null,"before_last":null,"best":null},"schema":0,"verdict":"undecided","final":false,"base":"","head":"","head_tree":"","files":[],"checks":[],"findings":[],"behaviour_changes":[],"impact":[]}}');
CREATE INDEX Idx ON Workers(id);
CREATE INDEX WTIdx ON Workers(worker_type);
CREATE INDEX LSIdx ON Workers(last_seen);
CREATE INDEX LIdx ON Jobs(lock_by);
CREATE INDEX idx_jobs_job_type_status_run_at ON Jobs(job_type, status, run_at);
CREATE INDEX idx_jobs_status_run_at ON Jobs(status, run_at);
CREATE INDEX idx_jobs_completed_done_at ON Jobs(status, done_at, run_at)
WHERE
    status IN ('Done', 'Failed', 'Killed')
    AND done_at IS NOT NULL;
CREATE INDEX idx_jobs_running ON Jobs(run_at)
WHERE
    status = 'Running';
CREATE UNIQUE INDEX idx_jobs_idempotency_key ON Jobs(job_type, idempotency_key);
CREATE INDEX idx_jobs_pending ON Jobs (job_type, priority DESC, run_at ASC, id ASC)
WHERE
    status = 'Pending'
    AND lock_by IS NULL;
CREATE INDEX idx_jobs_failed ON Jobs (job_type, priority DESC, run_at ASC, id ASC)
WHERE
    status = 'Failed'
    AND attempts < max_attempts;
CREATE INDEX idx_jobs_claimable ON Jobs(status, attempts)
WHERE
    status IN ('Queued', 'Pending', 'Failed');
CREATE INDEX deliveries_by_age ON deliveries (received_at);
CREATE INDEX subjects_by_head ON subjects (repository_id, head);
CREATE INDEX subjects_due ON subjects (repository_id) WHERE due_at IS NOT NULL;
CREATE INDEX subjects_busy ON subjects (name) WHERE due_at IS NOT NULL OR lease <> '';
CREATE INDEX subjects_open ON subjects (installation) WHERE standing <> 'closed';
CREATE UNIQUE INDEX judgements_by_subject ON judgements (repository_id, name);
CREATE INDEX judgements_running ON judgements (repository_id) WHERE finished = 0;
CREATE INDEX history_by_time ON history (at_micros);
CREATE INDEX history_by_subject ON history (repository, name, at_micros);
COMMIT;
