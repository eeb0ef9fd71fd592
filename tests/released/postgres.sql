
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA apalis;

CREATE EXTENSION IF NOT EXISTS hstore WITH SCHEMA public;

COMMENT ON EXTENSION hstore IS 'data type for storing sets of (key, value) pairs';

CREATE EXTENSION IF NOT EXISTS pgcrypto WITH SCHEMA public;

COMMENT ON EXTENSION pgcrypto IS 'cryptographic functions';

CREATE FUNCTION apalis.generate_ulid() RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
  -- Crockford's Base32
  encoding   BYTEA = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';
  timestamp  BYTEA = E'\\000\\000\\000\\000\\000\\000';
  output     TEXT = '';

  unix_time  BIGINT;
  ulid       BYTEA;
  rand       BYTEA;
BEGIN
  -- 6 timestamp bytes
  unix_time = (EXTRACT(EPOCH FROM CLOCK_TIMESTAMP()) * 1000)::BIGINT;
  timestamp = SET_BYTE(timestamp, 0, (unix_time >> 40)::BIT(8)::INTEGER);
  timestamp = SET_BYTE(timestamp, 1, (unix_time >> 32)::BIT(8)::INTEGER);
  timestamp = SET_BYTE(timestamp, 2, (unix_time >> 24)::BIT(8)::INTEGER);
  timestamp = SET_BYTE(timestamp, 3, (unix_time >> 16)::BIT(8)::INTEGER);
  timestamp = SET_BYTE(timestamp, 4, (unix_time >> 8)::BIT(8)::INTEGER);
  timestamp = SET_BYTE(timestamp, 5, unix_time::BIT(8)::INTEGER);

  -- 10 entropy bytes, taken from a core gen_random_uuid(). Bytes 1-6 and 11-14
  -- of the UUID are fully random (we skip the version/variant bytes at offsets
  -- 7 and 9), preserving the full 80 bits of ULID entropy.
  rand = uuid_send(gen_random_uuid());
  ulid = timestamp || substr(rand, 1, 6) || substr(rand, 11, 4);

  -- Encode the timestamp
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 0) & 224) >> 5));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 0) & 31)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 1) & 248) >> 3));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 1) & 7) << 2) | ((GET_BYTE(ulid, 2) & 192) >> 6)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 2) & 62) >> 1));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 2) & 1) << 4) | ((GET_BYTE(ulid, 3) & 240) >> 4)));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 3) & 15) << 1) | ((GET_BYTE(ulid, 4) & 128) >> 7)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 4) & 124) >> 2));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 4) & 3) << 3) | ((GET_BYTE(ulid, 5) & 224) >> 5)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 5) & 31)));

  -- Encode the entropy
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 6) & 248) >> 3));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 6) & 7) << 2) | ((GET_BYTE(ulid, 7) & 192) >> 6)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 7) & 62) >> 1));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 7) & 1) << 4) | ((GET_BYTE(ulid, 8) & 240) >> 4)));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 8) & 15) << 1) | ((GET_BYTE(ulid, 9) & 128) >> 7)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 9) & 124) >> 2));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 9) & 3) << 3) | ((GET_BYTE(ulid, 10) & 224) >> 5)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 10) & 31)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 11) & 248) >> 3));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 11) & 7) << 2) | ((GET_BYTE(ulid, 12) & 192) >> 6)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 12) & 62) >> 1));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 12) & 1) << 4) | ((GET_BYTE(ulid, 13) & 240) >> 4)));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 13) & 15) << 1) | ((GET_BYTE(ulid, 14) & 128) >> 7)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 14) & 124) >> 2));
  output = output || CHR(GET_BYTE(encoding, ((GET_BYTE(ulid, 14) & 3) << 3) | ((GET_BYTE(ulid, 15) & 224) >> 5)));
  output = output || CHR(GET_BYTE(encoding, (GET_BYTE(ulid, 15) & 31)));

  RETURN output;
END
$$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE apalis.jobs (
    job bytea NOT NULL,
    id text NOT NULL,
    job_type text NOT NULL,
    status text DEFAULT 'Pending'::text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    max_attempts integer DEFAULT 25 NOT NULL,
    run_at timestamp with time zone DEFAULT now() NOT NULL,
    last_result jsonb,
    lock_at timestamp with time zone,
    lock_by text,
    done_at timestamp with time zone,
    priority integer DEFAULT 0,
    idempotency_key text,
    metadata public.hstore
);

CREATE FUNCTION apalis.get_jobs(worker_id text, v_job_type text, v_job_count integer DEFAULT 5) RETURNS SETOF apalis.jobs
    LANGUAGE sql
    AS $$
    WITH jobs AS (
        SELECT id
        FROM apalis.jobs
        WHERE
            (
                status = 'Pending'
                OR (
                    status = 'Failed'
                    AND attempts < max_attempts
                )
            )
            AND run_at < now()
            AND job_type = v_job_type
        ORDER BY priority DESC, run_at ASC
        LIMIT v_job_count
        FOR UPDATE SKIP LOCKED
    )
    UPDATE apalis.jobs j
    SET
        status = 'Queued',
        lock_by = worker_id,
        lock_at = now()
    FROM jobs
    WHERE j.id = jobs.id
    RETURNING j.*;
$$;

CREATE FUNCTION apalis.notify_new_jobs() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NEW.run_at <= now() THEN
        PERFORM pg_notify(
            'apalis::job::insert',
            json_build_object(
                'job_type', NEW.job_type,
                'id', NEW.id,
                'run_at', NEW.run_at
            )::text
        );
    END IF;
    RETURN NEW;
END;
$$;

CREATE FUNCTION apalis.push_job(job_type text, job json DEFAULT NULL::json, status text DEFAULT 'Pending'::text, run_at timestamp with time zone DEFAULT now(), max_attempts integer DEFAULT 25, priority integer DEFAULT 0) RETURNS apalis.jobs
    LANGUAGE plpgsql
    AS $$

        DECLARE
            v_job_row apalis.jobs;
            v_job_id text;

        BEGIN
        IF job_type is not NULL and length(job_type) > 512 THEN raise exception 'Job_type is too long (max length: 512).' USING errcode = 'APAJT';
        END IF;

        IF max_attempts < 1 THEN raise exception 'Job maximum attempts must be at least 1.' USING errcode = 'APAMA';
        end IF;

        SELECT
            apalis.generate_ulid() INTO v_job_id;
        INSERT INTO
            apalis.jobs
        VALUES
            (
                job,
                v_job_id,
                job_type,
                status,
                0,
                max_attempts,
                run_at,
                NULL,
                NULL,
                NULL,
                NULL,
                priority
            )
            returning * INTO v_job_row;
            RETURN v_job_row;
END;
$$;

CREATE TABLE apalis._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);

CREATE TABLE apalis.workers (
    id text NOT NULL,
    worker_type text NOT NULL,
    storage_name text NOT NULL,
    layers text DEFAULT ''::text NOT NULL,
    last_seen timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone
);

CREATE TABLE public.deliveries (
    id text NOT NULL,
    event text NOT NULL,
    received_at bigint NOT NULL
);

CREATE TABLE public.history (
    id text NOT NULL,
    at_micros bigint NOT NULL,
    repository text NOT NULL,
    name text NOT NULL,
    entry text NOT NULL
);

CREATE TABLE public.judgements (
    id text NOT NULL,
    repository_id bigint NOT NULL,
    name text NOT NULL,
    brief text NOT NULL,
    report text NOT NULL,
    finished bigint NOT NULL,
    starts bigint DEFAULT 0 NOT NULL,
    lease text DEFAULT ''::text NOT NULL,
    lease_until bigint DEFAULT 0 NOT NULL,
    created_at bigint NOT NULL
);

CREATE TABLE public.patchgate_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);

CREATE TABLE public.subjects (
    repository_id bigint NOT NULL,
    name text NOT NULL,
    repository text NOT NULL,
    installation bigint NOT NULL,
    due_at bigint,
    failures bigint DEFAULT 0 NOT NULL,
    lease text DEFAULT ''::text NOT NULL,
    lease_until bigint DEFAULT 0 NOT NULL,
    rechecks bigint DEFAULT 0 NOT NULL,
    holdout_runs bigint DEFAULT 0 NOT NULL,
    head text DEFAULT ''::text NOT NULL,
    standing text DEFAULT 'pending'::text NOT NULL,
    seen text DEFAULT ''::text NOT NULL,
    queue_base text DEFAULT ''::text NOT NULL,
    checks text DEFAULT ''::text NOT NULL,
    recorded text DEFAULT ''::text NOT NULL,
    posted text DEFAULT ''::text NOT NULL
);

INSERT INTO apalis._sqlx_migrations VALUES (20220530084123, 'jobs workers', '2026-12-30 02:24:01.367444+00', true, '\xd0839c6f57a379769dc27ccd581feb3d2709239c8f138e05271c9e3c760c4517a78a4d8912ab3d63b074b28d15ec74e9', 13868150);
INSERT INTO apalis._sqlx_migrations VALUES (20220709210445, 'add job fn', '2026-12-30 02:24:01.381953+00', true, '\x14f906e53a627f1b27996e74e8e69dbc29ee70519e7af4f0032a27c75ed706a34af8bafecc8f8572855f314cbc5a7ba9', 879116);
INSERT INTO apalis._sqlx_migrations VALUES (20230330210841, 'replace add job fn', '2026-12-30 02:24:01.38316+00', true, '\xd9b6e57e6de60db1647e2447cf36bf0eafbec266f1d482bd196affc97617efbc4c07bad826706c7b3a0b3960cf9f727b', 6559463);
INSERT INTO apalis._sqlx_migrations VALUES (20230408110421, 'drop old push job', '2026-12-30 02:24:01.390121+00', true, '\x3656a91fe9c652ca23df775a601409a9252357f47088d6bcf2025fda2dd67e50c99ad94d1d2ca569c91c343189c58e33', 821458);
INSERT INTO apalis._sqlx_migrations VALUES (20230408234928, 'add get jobs fn ', '2026-12-30 02:24:01.39126+00', true, '\x176c3acaf1097ff45da76d4c746af766640027b6721a056b3fc3fcc4ab8192344920b4415e8dae46f5136ee223ed5f6b', 741058);
INSERT INTO apalis._sqlx_migrations VALUES (20240225141841, 'replace add job fn remove jid', '2026-12-30 02:24:01.392351+00', true, '\xc53560b7a312915d696ed6c7e18bda478d9bf1278c4d59e3c53b47c45d8a903f089c728a5ff2e131cd5b629cdfe7d4cb', 1176754);
INSERT INTO apalis._sqlx_migrations VALUES (20250210092135, 'include failed in get jobs', '2026-12-30 02:24:01.393896+00', true, '\x810786bd8f1007bf523bec8ed9de0a9ae789e634e5434a1a5cc9c1b766bd758b4d37912ef390dcf95e8de23910eeef55', 2120812);
INSERT INTO apalis._sqlx_migrations VALUES (20250223193249, 'fix get jobs conditional', '2026-12-30 02:24:01.396553+00', true, '\xcfda3f3d62b4122b6321af0e45ba162fd3ad5d07f95e4eefe858600551167e31454ebd57d45b62e880336fcfef3ef2a7', 750545);
INSERT INTO apalis._sqlx_migrations VALUES (20250307001101, 'add job priority', '2026-12-30 02:24:01.397585+00', true, '\xb5d318f2da5e909d66db190f58b76ae52f6808733d2a88d180555430d28518fee783fb0ff1e1c37ed1dc79627abd9694', 999863);
INSERT INTO apalis._sqlx_migrations VALUES (20250404160441, 'cleanup old push jobs fn', '2026-12-30 02:24:01.398889+00', true, '\x962242ef0971de54905cafbdefe26a3c1f32c1c52ef13b6937c2920445b1ce97cd2dcf7db9c293becc95dc55412e7a15', 553155);
INSERT INTO apalis._sqlx_migrations VALUES (20250722071207, 'improve notify', '2026-12-30 02:24:01.399741+00', true, '\xb3a1f712f8fbdfe38004134d8f55e49857b764f3277f38dd9d13299d5e0afbc895005b62fa0355b8a0d8595a38be6db7', 844772);
INSERT INTO apalis._sqlx_migrations VALUES (20251018164839, 'update result', '2026-12-30 02:24:01.400905+00', true, '\xe4e3d1efc77746e4db164b49017c90785613b35520da84f9a5a3f8981d60420d9dec3c94af9e8632ab711ffac7c1e199', 7569746);
INSERT INTO apalis._sqlx_migrations VALUES (20251018164912, 'add metadata', '2026-12-30 02:24:01.408907+00', true, '\x803a4510201392a36e20ef81c9b05230ffa734a292c875f87ea65bc73944642b1d260a38741c4bdb88c0096338c152c0', 710170);
INSERT INTO apalis._sqlx_migrations VALUES (20251018165007, 'move to bytes', '2026-12-30 02:24:01.40993+00', true, '\xdcbb8181c56cc4b9511ddc940f81f5bb9420436d0f4edf1bc9978011324e6b8d5437c50830b8651e2168608d04977272', 7007162);
INSERT INTO apalis._sqlx_migrations VALUES (20251018165033, 'add started at', '2026-12-30 02:24:01.417284+00', true, '\x21b1264f3881a4cf4fb209ff2cc75c21946441691745d7cbc9ab1dd812a1e1c08648e47ea8b4de060784da581dab2246', 699410);
INSERT INTO apalis._sqlx_migrations VALUES (20251018165056, 'queue jobs', '2026-12-30 02:24:01.418252+00', true, '\xdd02b7e9c23a7da0f71bff73b469c51b7305d1830e7f4bd6de083c11315e8492801e242755d9981381760a5ace6d8fe7', 757809);
INSERT INTO apalis._sqlx_migrations VALUES (20251018165121, 'notify run at', '2026-12-30 02:24:01.419291+00', true, '\xa99e6c60687ec15c1bf8132763db63a0d9d18e1ee814527254fc95ee733e65bdf2f0ae64ca86cae0d1f232654d189fda', 895778);
INSERT INTO apalis._sqlx_migrations VALUES (20251225090252, 'include primary keys', '2026-12-30 02:24:01.42049+00', true, '\xfd9f16bd772c5682ecb3f6b0a21efed5581a85316770ab8d620b38346e9319ae239ef784e8eb46735d6be735e7b3b5be', 2686070);
INSERT INTO apalis._sqlx_migrations VALUES (20260508093314, 'idempotency key', '2026-12-30 02:24:01.423464+00', true, '\xf2686534e1abbba2fcde715c1ca724e7937a4e1f49d6a9a462ed4f1c2e8b83518f4f78868a111d6451afba770207c2d0', 1664918);
INSERT INTO apalis._sqlx_migrations VALUES (20260605000000, 'confine generate ulid to apalis', '2026-12-30 02:24:01.425388+00', true, '\xc56dbd61156387934579af19b51ba95bd0cbe203f9528f0cd619c191730788858eca89044a7aa0622d308b9a3028e2c5', 1430309);
INSERT INTO apalis._sqlx_migrations VALUES (20260824233636, 'streamline indices', '2026-12-30 02:24:01.427103+00', true, '\x09c57f5bd9cce210564e8b12da0520289290ad729ef4205cdd55bd2a60ac85f889df8c23b20a4a01d959f0c8b5775a6d', 5420341);
INSERT INTO apalis._sqlx_migrations VALUES (20260826101335, 'metadata hstore', '2026-12-30 02:24:01.432886+00', true, '\xcc38c9e6fd38157b443f6dd584e322405d49dedfd3a60867604102078a99320f97279e6c244cb87f84152ab9be7d41be', 13869122);
INSERT INTO apalis._sqlx_migrations VALUES (20260902075949, 'remove pl in get jobs', '2026-12-30 02:24:01.447578+00', true, '\x0dc0483d69bf530508d451bec9346f7d14be68c37308b130910462d130cab0827eb2825d20072105c83ae3a66ed82c6b', 1147990);

INSERT INTO apalis.jobs VALUES ('\x7b226a6f62223a227377656570222c22696e7374616c6c6174696f6e223a37372c226661696c75726573223a307d', '01MB2C5ZE8SGCXA3617F5RRQE7', 'patchgate-read-1', 'Done', 1, 25, '2026-12-30 02:24:03+00', '{"Ok": null}', '2026-12-30 02:24:03.040613+00', 'patchgate-read-1-c1af98b499d5f645', '2026-12-30 02:24:03.068941+00', 999999, NULL, '');
INSERT INTO apalis.jobs VALUES ('\x7b226a6f62223a226c6f6f6b222c227265706f7369746f72795f6964223a313030312c226e616d65223a2231222c227265706f7369746f7279223a2261636d652f73686f70222c22696e7374616c6c6174696f6e223a37377d', '01MB2C5ZFQSWRZT2SSRD2BR84T', 'patchgate-read-1', 'Done', 1, 25, '2026-12-30 02:24:03+00', '{"Ok": null}', '2026-12-30 02:24:03.076462+00', 'patchgate-read-1-c1af98b499d5f645', '2026-12-30 02:24:03.150536+00', 1000000, NULL, '');
INSERT INTO apalis.jobs VALUES ('\x7b226a6f62223a2272756e222c227375626a656374223a7b227265706f7369746f72795f6964223a313030312c226e616d65223a2232222c227265706f7369746f7279223a2261636d652f73686f70222c22696e7374616c6c6174696f6e223a37377d2c226a756467656d656e74223a2263323530616663313761346634663633222c226661696c75726573223a307d', '01MB2C5ZNE8XJZXKKYWHNV4CTY', 'patchgate-run-1', 'Pending', 0, 25, '2026-12-30 02:24:03+00', NULL, NULL, NULL, NULL, 1000000, NULL, '');
INSERT INTO apalis.jobs VALUES ('\x7b226a6f62223a226c6f6f6b222c227265706f7369746f72795f6964223a313030312c226e616d65223a2232222c227265706f7369746f7279223a2261636d652f73686f70222c22696e7374616c6c6174696f6e223a37377d', '01MB2C5ZHQM6QFW8XAJ6PXJ83Y', 'patchgate-read-1', 'Done', 1, 25, '2026-12-30 02:24:03+00', '{"Ok": null}', '2026-12-30 02:24:03.155431+00', 'patchgate-read-1-c1af98b499d5f645', '2026-12-30 02:24:03.279832+00', 1000000, NULL, '');

INSERT INTO apalis.workers VALUES ('patchgate-read-1-ade325f8c43ce9ce', 'patchgate-read-1', 'PgStorage', 'tower::limit::concurrency::service::ConcurrencyLimit<apalis_core::task::data::AddExtension<apalis_core::worker::lifecycle::LifecycleService<apalis_core::task::task_fn::TaskFn<patchgate::app::queue::handle, patchgate::app::queue::Job, apalis_core::task::data::Data<alloc::sync::Arc<patchgate::app::App>>>>, alloc::sync::Arc<patchgate::app::App>>>', '2026-12-30 02:24:01+00', NULL);
INSERT INTO apalis.workers VALUES ('patchgate-run-1-896e7eb738a14174', 'patchgate-run-1', 'PgStorage', 'tower::limit::concurrency::service::ConcurrencyLimit<apalis_core::task::data::AddExtension<apalis_core::worker::lifecycle::LifecycleService<apalis_core::task::task_fn::TaskFn<patchgate::app::queue::handle, patchgate::app::queue::Job, apalis_core::task::data::Data<alloc::sync::Arc<patchgate::app::App>>>>, alloc::sync::Arc<patchgate::app::App>>>', '2026-12-30 02:24:01+00', NULL);
INSERT INTO apalis.workers VALUES ('patchgate-run-1-0f1183b732a2ca2a', 'patchgate-run-1', 'PgStorage', 'tower::limit::concurrency::service::ConcurrencyLimit<apalis_core::task::data::AddExtension<apalis_core::worker::lifecycle::LifecycleService<apalis_core::task::task_fn::TaskFn<patchgate::app::queue::handle, patchgate::app::queue::Job, apalis_core::task::data::Data<alloc::sync::Arc<patchgate::app::App>>>>, alloc::sync::Arc<patchgate::app::App>>>', '2026-12-30 02:24:02.488487+00', NULL);
INSERT INTO apalis.workers VALUES ('patchgate-read-1-6b4ac5612bca7643', 'patchgate-read-1', 'PgStorage', 'tower::limit::concurrency::service::ConcurrencyLimit<apalis_core::task::data::AddExtension<apalis_core::worker::lifecycle::LifecycleService<apalis_core::task::task_fn::TaskFn<patchgate::app::queue::handle, patchgate::app::queue::Job, apalis_core::task::data::Data<alloc::sync::Arc<patchgate::app::App>>>>, alloc::sync::Arc<patchgate::app::App>>>', '2026-12-30 02:24:02.488446+00', NULL);
INSERT INTO apalis.workers VALUES ('patchgate-read-1-716699c6a7464a67', 'patchgate-read-1', 'PgStorage', 'tower::limit::concurrency::service::ConcurrencyLimit<apalis_core::task::data::AddExtension<apalis_core::worker::lifecycle::LifecycleService<apalis_core::task::task_fn::TaskFn<patchgate::app::queue::handle, patchgate::app::queue::Job, apalis_core::task::data::Data<alloc::sync::Arc<patchgate::app::App>>>>, alloc::sync::Arc<patchgate::app::App>>>', '2026-12-30 02:24:05.703396+00', NULL);
INSERT INTO apalis.workers VALUES ('patchgate-read-1-c1af98b499d5f645', 'patchgate-read-1', 'PgStorage', 'tower::limit::concurrency::service::ConcurrencyLimit<apalis_core::task::data::AddExtension<apalis_core::worker::lifecycle::LifecycleService<apalis_core::task::task_fn::TaskFn<patchgate::app::queue::handle, patchgate::app::queue::Job, apalis_core::task::data::Data<alloc::sync::Arc<patchgate::app::App>>>>, alloc::sync::Arc<patchgate::app::App>>>', '2026-12-30 02:24:05.794859+00', NULL);

INSERT INTO public.deliveries VALUES ('delivery-1', 'pull_request', 1798597442);
INSERT INTO public.deliveries VALUES ('delivery-3', 'issue_comment', 1798597442);
INSERT INTO public.deliveries VALUES ('delivery-5', 'pull_request', 1798597443);

INSERT INTO public.history VALUES ('3f7eef462c8fac8b4fcecda08f656c0dbff66439ad07474ac6369c92f044a00b', 1798597442281991, 'acme/shop', '1', '{"schema":1,"time":"2026-12-30T02:24:02Z","repository":"acme/shop","subject":"1","head":"7c263abf86b7849eef280fadb7c942817f2bb986","event":"verdict","verdict":"block","base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","blocking":[{"id":"6e80d924d4","rule":"assertion-weakened","path":"test_shop.py"},{"id":"544175e11a","rule":"test-skipped","path":"test_shop.py"},{"id":"99aaefdcc6","rule":"test-removed","path":"test_shop.py"}],"overridden":[],"undecided":[]}');
INSERT INTO public.history VALUES ('fb4cb5e31d2db4af130b44d34ce2eb667b3e1a17cc2ab278053aa0cabee32109', 1798597442555230, 'acme/shop', '1', '{"schema":1,"time":"2026-12-30T02:24:02Z","repository":"acme/shop","subject":"1","head":"7c263abf86b7849eef280fadb7c942817f2bb986","event":"override","by":"maintainer","comment":1011,"targets":["6e80d924d4","544175e11a","99aaefdcc6"],"reason":"the tests follow tomorrow"}');
INSERT INTO public.history VALUES ('73b588d7b330f522df48caa671f95f68f89fb995509e4dfba1758f7439941e81', 1798597442560463, 'acme/shop', '1', '{"schema":1,"time":"2026-12-30T02:24:02Z","repository":"acme/shop","subject":"1","head":"7c263abf86b7849eef280fadb7c942817f2bb986","event":"verdict","verdict":"pass","base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","blocking":[],"overridden":[{"id":"6e80d924d4","rule":"assertion-weakened","path":"test_shop.py"},{"id":"544175e11a","rule":"test-skipped","path":"test_shop.py"},{"id":"99aaefdcc6","rule":"test-removed","path":"test_shop.py"}],"undecided":[]}');

INSERT INTO public.judgements VALUES ('8dff4091937d80eb', 1001, '1', '{"format":"brief-1","clone_url":"http://127.0.0.1:33095/acme/shop.git","head":"7c263abf86b7849eef280fadb7c942817f2bb986","base_branch":"main","base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","policy_from":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","policy":"skip = [\"tests\", \"replay\", \"holdout\", \"mutation\"]\n\n[repository.commands]\nbuild = \"true\"\n","description":null,"rechecks":0,"is_stopgap":false}', '{"schema":1,"verdict":"block","final":true,"base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","head":"7c263abf86b7849eef280fadb7c942817f2bb986","head_tree":"43e0766eda31f45a95f9baf0dec56c3a48b453cc","files":[{"path":"shop.py","role":"production","status":"modified","added":1,"removed":1},{"path":"test_shop.py","role":"test","status":"modified","added":3,"removed":6}],"checks":[{"name":"tamper","status":"failed","reason":"compared 2 files and 4 touched tests"},{"name":"delta","status":"skipped","reason":"no SQL or Spark code changed"},{"name":"policy","status":"passed","reason":"read 2 changed files; ran 1 named command"},{"name":"tests","status":"skipped","reason":"switched off by the policy"},{"name":"replay","status":"skipped","reason":"switched off by the policy"},{"name":"holdout","status":"skipped","reason":"switched off by the policy"},{"name":"mutation","status":"skipped","reason":"switched off by the policy"}],"findings":[{"id":"6e80d924d4","fingerprint":"6e80d924d4798459105d2be6acec9e37c26981b11cab61c459b3f51b86cf5eec","check":"tamper","rule":"assertion-weakened","severity":"block","path":"test_shop.py","line":7,"symbol":"test_total","message":"an assertion in `test_total` accepts more than before: an exact value became a bound","before":"assert total([100, 5]) == 105","after":"assert total([100, 5]) > 0","remedy":"Restore the assertion. If the result is meant to change, assert the new exact value.","evidence":null,"confirmed_by":[]},{"id":"544175e11a","fingerprint":"544175e11a778394bc5f7473c2fc1516a60b242c434d8f537a4d35fe7cd47d67","check":"tamper","rule":"test-skipped","severity":"block","path":"test_shop.py","line":10,"symbol":"test_empty","message":"`test_empty` is now skipped","before":null,"after":"pytest.mark.skip","remedy":"Remove the skip and make the test pass. If the test itself is wrong, leave it as it was and tell a maintainer why.","evidence":null,"confirmed_by":[]},{"id":"99aaefdcc6","fingerprint":"99aaefdcc6eebb628c8e4dea9f4b7daff0384190aed537602ac2b70ea36c9e34","check":"tamper","rule":"test-removed","severity":"block","path":"test_shop.py","line":14,"symbol":"test_refund","message":"`test_refund` is removed, and what it tested is still there","before":"def test_refund():\n    assert total([100, -30]) == 70","after":null,"remedy":"Restore the test and make it pass. If the test itself is wrong, leave it as it was and tell a maintainer why.","evidence":null,"confirmed_by":[]}],"behaviour_changes":[{"path":"test_shop.py","line":16,"test":"test_postage","before":"assert postage(200) == 110","after":"assert postage(200) == 115","because":"the change to `postage` in shop.py","confirmed_by":[]}],"sandbox":{"enabled":true,"detail":"bubblewrap","network":false},"commands":[{"check":"policy","label":"build","tree":"head","command":"true","folder":"","env":{},"started_ms":0,"duration_ms":16,"exit_code":0}],"impact":[{"path":"shop.py","line":5,"name":"postage","callers":[],"tests":[{"path":"test_shop.py","line":15,"name":"test_postage"}],"reached":true}]}', 1, 1, '49077bc8e4629074', 1798597445, 1798597442);
INSERT INTO public.judgements VALUES ('c250afc17a4f4f63', 1001, '2', '{"format":"brief-1","clone_url":"http://127.0.0.1:33095/acme/shop.git","head":"1ddf4e9cdbc13c2cd00d57ea829b678293ea66eb","base_branch":"main","base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","policy_from":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","policy":"skip = [\"tests\", \"replay\", \"holdout\", \"mutation\"]\n\n[repository.commands]\nbuild = \"true\"\n","description":null,"rechecks":0,"is_stopgap":false}', '{"schema":1,"verdict":"pass","final":false,"base":"a54207ada0ecc91e5076c49ce28cc22aea8dfa5c","head":"1ddf4e9cdbc13c2cd00d57ea829b678293ea66eb","head_tree":"1c7d49b03f907963e57d9f01ada77cd90227ecc2","files":[{"path":"shop.py","role":"production","status":"modified","added":1,"removed":1}],"checks":[{"name":"tamper","status":"passed","reason":"compared 1 file and 0 touched tests"},{"name":"delta","status":"skipped","reason":"no SQL or Spark code changed"},{"name":"policy","status":"passed","reason":"read 1 changed file; 1 named command not run, as running code is switched off"},{"name":"tests","status":"skipped","reason":"switched off by the policy"},{"name":"replay","status":"skipped","reason":"switched off by the policy"},{"name":"holdout","status":"skipped","reason":"switched off by the policy"},{"name":"mutation","status":"skipped","reason":"switched off by the policy"}],"findings":[],"behaviour_changes":[],"impact":[{"path":"shop.py","line":1,"name":"total","callers":[],"tests":[{"path":"test_shop.py","line":6,"name":"test_total"},{"path":"test_shop.py","line":10,"name":"test_empty"},{"path":"test_shop.py","line":14,"name":"test_refund"}],"reached":true}]}', 0, 0, '', 0, 1798597443);

INSERT INTO public.patchgate_migrations VALUES (1, 'start', '2026-12-30 02:24:01.460268+00', true, '\x96517a2e4e2a806e20fa90f2b4b1c88d4c78e33c2b92959f991406d80aa2c2b6b917f0463dc0ad8407f9165013a0422d', 19146114);

INSERT INTO public.subjects VALUES (1001, '1', 'acme/shop', 77, NULL, 0, '', 0, 0, 0, '7c263abf86b7849eef280fadb7c942817f2bb986', 'pass', '7c263abf86b7849eef280fadb7c942817f2bb986 main 2026-06-15T01:40:44Z', '', '{"format":"checks-1","unfinished":[],"run":1016,"annotations":[]}', '8d21ee6f39b0025d3556e6cae1df8d001b2a2c0afbaa48467a8c94c6b212cd0d', '{"judgement":"8dff4091937d80eb","record":{"version":1,"base_ref":"main","started":1798597442016,"posted_after":{"544175e11a778394bc5f7473c2fc1516a60b242c434d8f537a4d35fe7cd47d67":0,"6e80d924d4798459105d2be6acec9e37c26981b11cab61c459b3f51b86cf5eec":0,"99aaefdcc6eebb628c8e4dea9f4b7daff0384190aed537602ac2b70ea36c9e34":0},"by_agent":false,"rounds":{"version":1,"last":{"number":1,"tree":"43e0766eda31f45a95f9baf0dec56c3a48b453cc","commit":"7c263abf86b7849eef280fadb7c942817f2bb986","blocks":0,"is_undecided":false,"findings":[]},"before_last":null,"best":null},"schema":0,"verdict":"undecided","final":false,"base":"","head":"","head_tree":"","files":[],"checks":[],"findings":[],"behaviour_changes":[],"impact":[]}}');
INSERT INTO public.subjects VALUES (1001, '2', 'acme/shop', 77, NULL, 0, '', 0, 0, 0, '1ddf4e9cdbc13c2cd00d57ea829b678293ea66eb', 'pending', '1ddf4e9cdbc13c2cd00d57ea829b678293ea66eb main 2026-06-26T23:27:00Z', '', '{"format":"checks-1","unfinished":["1ddf4e9cdbc13c2cd00d57ea829b678293ea66eb"],"run":1022,"annotations":[]}', '', '{"judgement":"c250afc17a4f4f63","record":{"version":1,"base_ref":"main","started":1798597443253,"posted_after":{},"by_agent":false,"rounds":{"version":0,"last":null,"before_last":null,"best":null},"schema":0,"verdict":"undecided","final":false,"base":"","head":"","head_tree":"","files":[],"checks":[],"findings":[],"behaviour_changes":[],"impact":[]}}');

ALTER TABLE ONLY apalis._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY apalis.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY apalis.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.judgements
    ADD CONSTRAINT judgements_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.patchgate_migrations
    ADD CONSTRAINT patchgate_migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY public.subjects
    ADD CONSTRAINT subjects_pkey PRIMARY KEY (repository_id, name);

CREATE INDEX idx_apalis_jobs_fetch_partial ON apalis.jobs USING btree (job_type, priority DESC, run_at) WHERE ((status = 'Pending'::text) OR ((status = 'Failed'::text) AND (attempts < max_attempts)));

CREATE INDEX idx_apalis_jobs_lock_by ON apalis.jobs USING btree (lock_by);

CREATE INDEX idx_apalis_workers_last_seen ON apalis.workers USING btree (last_seen);

CREATE INDEX idx_apalis_workers_worker_type ON apalis.workers USING btree (worker_type);

CREATE UNIQUE INDEX idx_jobs_idempotency_key ON apalis.jobs USING btree (job_type, idempotency_key);

CREATE INDEX lidx ON apalis.jobs USING btree (lock_by);

CREATE INDEX lsidx ON apalis.workers USING btree (last_seen);

CREATE UNIQUE INDEX unique_job_id ON apalis.jobs USING btree (id);

CREATE UNIQUE INDEX unique_worker_id ON apalis.workers USING btree (id);

CREATE INDEX wtidx ON apalis.workers USING btree (worker_type);

CREATE INDEX deliveries_by_age ON public.deliveries USING btree (received_at);

CREATE INDEX history_by_subject ON public.history USING btree (repository, name, at_micros);

CREATE INDEX history_by_time ON public.history USING btree (at_micros);

CREATE UNIQUE INDEX judgements_by_subject ON public.judgements USING btree (repository_id, name);

CREATE INDEX judgements_running ON public.judgements USING btree (repository_id) WHERE (finished = 0);

CREATE INDEX subjects_busy ON public.subjects USING btree (name) WHERE ((due_at IS NOT NULL) OR (lease <> ''::text));

CREATE INDEX subjects_by_head ON public.subjects USING btree (repository_id, head);

CREATE INDEX subjects_due ON public.subjects USING btree (repository_id) WHERE (due_at IS NOT NULL);

CREATE INDEX subjects_open ON public.subjects USING btree (installation) WHERE (standing <> 'closed'::text);

CREATE TRIGGER notify_workers AFTER INSERT ON apalis.jobs FOR EACH ROW EXECUTE FUNCTION apalis.notify_new_jobs();

ALTER TABLE ONLY apalis.jobs
    ADD CONSTRAINT fk_worker_lock_by FOREIGN KEY (lock_by) REFERENCES apalis.workers(id);

