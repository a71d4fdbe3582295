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
CREATE SCHEMA dbos;
CREATE FUNCTION dbos.enqueue_workflow(workflow_name text, queue_name text, positional_args json[] DEFAULT ARRAY[]::json[], named_args json DEFAULT '{}'::json, class_name text DEFAULT NULL::text, config_name text DEFAULT NULL::text, workflow_id text DEFAULT NULL::text, app_version text DEFAULT NULL::text, timeout_ms bigint DEFAULT NULL::bigint, deadline_epoch_ms bigint DEFAULT NULL::bigint, deduplication_id text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, queue_partition_key text DEFAULT NULL::text, authenticated_user text DEFAULT NULL::text, authenticated_roles text DEFAULT NULL::text, delay_until_epoch_ms bigint DEFAULT NULL::bigint, application_name text DEFAULT NULL::text, object_name text DEFAULT NULL::text, object_id text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_workflow_id TEXT;
    v_serialized_inputs TEXT;
    v_owner_xid TEXT;
    v_recovery_attempts INT4 := 0;
    v_priority INT4;
    v_status TEXT;
BEGIN
    -- Validate required parameters
    IF workflow_name IS NULL OR workflow_name = '' THEN
        RAISE EXCEPTION 'Workflow name cannot be null or empty';
    END IF;
    IF queue_name IS NULL OR queue_name = '' THEN
        RAISE EXCEPTION 'Queue name cannot be null or empty';
    END IF;
    IF named_args IS NOT NULL AND jsonb_typeof(named_args::jsonb) != 'object' THEN
        RAISE EXCEPTION 'Named args must be a JSON object';
    END IF;
    IF workflow_id IS NOT NULL AND workflow_id = '' THEN
        RAISE EXCEPTION 'Workflow ID cannot be an empty string if provided.';
    END IF;
    IF delay_until_epoch_ms IS NOT NULL AND delay_until_epoch_ms < 0 THEN
        RAISE EXCEPTION 'delay_until_epoch_ms must be >= 0';
    END IF;
    IF (object_name IS NULL) != (object_id IS NULL) THEN
        RAISE EXCEPTION 'object_name and object_id must be given together';
    END IF;
    IF object_name = '' OR object_id = '' THEN
        RAISE EXCEPTION 'object_name and object_id cannot be empty strings';
    END IF;
    IF object_name IS NOT NULL AND (class_name IS NOT NULL OR config_name IS NOT NULL) THEN
        RAISE EXCEPTION 'object_name and object_id cannot be combined with class_name or config_name';
    END IF;
    v_workflow_id := COALESCE(workflow_id, gen_random_uuid()::TEXT);
    v_owner_xid := gen_random_uuid()::TEXT;
    v_priority := COALESCE(priority, 0);
    v_serialized_inputs := json_build_object(
        'positionalArgs', positional_args,
        'namedArgs', named_args
    )::TEXT;
    v_status := CASE WHEN delay_until_epoch_ms IS NULL THEN 'ENQUEUED' ELSE 'DELAYED' END;
    INSERT INTO "dbos".workflow_status (
        workflow_uuid, status,
        name, class_name, config_name,
        queue_name, deduplication_id, priority, queue_partition_key,
        application_version,
        recovery_attempts,
        workflow_timeout_ms, workflow_deadline_epoch_ms,
        parent_workflow_id, owner_xid, serialization,
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    ) VALUES (
        v_workflow_id, v_status,
        workflow_name, class_name, config_name,
        queue_name, deduplication_id, v_priority, queue_partition_key,
        app_version,
        v_recovery_attempts,
        timeout_ms, deadline_epoch_ms,
        NULL, v_owner_xid, 'portable_json',
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    )
    ON CONFLICT (workflow_uuid)
    DO UPDATE SET
        updated_at = EXCLUDED.updated_at;
    INSERT INTO "dbos".workflow_input (
        workflow_uuid, inputs
    ) VALUES (
        v_workflow_id, v_serialized_inputs
    )
    ON CONFLICT (workflow_uuid) DO NOTHING;
    RETURN v_workflow_id;
EXCEPTION
    WHEN unique_violation THEN
        RAISE EXCEPTION 'DBOS queue duplicated'
            USING DETAIL = format('Workflow %s with queue %s and deduplication ID %s already exists', v_workflow_id, queue_name, deduplication_id),
                ERRCODE = 'unique_violation';
END;
$$;
CREATE FUNCTION dbos.notifications_function() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    payload text := NEW.destination_uuid || '::' || NEW.topic;
BEGIN
    PERFORM pg_notify('dbos_notifications_channel', payload);
    RETURN NEW;
END;
$$;
CREATE FUNCTION dbos.send_message(destination_id text, message json, topic text DEFAULT NULL::text, message_id text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_topic TEXT := COALESCE(topic, '__null__topic__');
    v_message_id TEXT := COALESCE(message_id, gen_random_uuid()::TEXT);
BEGIN
    INSERT INTO "dbos".notifications (
        destination_uuid, topic, message, message_uuid, serialization
    ) VALUES (
        destination_id, v_topic, message, v_message_id, 'portable_json'
    )
    ON CONFLICT (message_uuid) DO NOTHING;
    UPDATE "dbos".workflow_status
    -- Status is tested in SET, not WHERE, so the planner cannot scan idx_workflow_status_suspended.
    SET delay_until_epoch_ms = CASE WHEN status = 'SUSPENDED' THEN 0 ELSE delay_until_epoch_ms END
    WHERE workflow_uuid = destination_id
        AND suspend_key = v_topic;
EXCEPTION
    WHEN foreign_key_violation THEN
        RAISE EXCEPTION 'DBOS non-existent workflow'
            USING DETAIL = format('Destination workflow %s does not exist', destination_id),
                ERRCODE = 'foreign_key_violation';
END;
$$;
CREATE FUNCTION public.audit_refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION 'the audit log is append-only'; END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE dbos.application_versions (
    version_id text NOT NULL,
    version_name text NOT NULL,
    version_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text
);
CREATE TABLE dbos.dbos_migrations (
    version bigint NOT NULL
);
CREATE TABLE dbos.durable_object_state (
    application_name text NOT NULL,
    object_name text NOT NULL,
    object_id text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.event_dispatch_kv (
    service_name text NOT NULL,
    workflow_fn_name text NOT NULL,
    key text NOT NULL,
    value text,
    update_seq numeric(38,0),
    update_time numeric(38,15)
);
CREATE TABLE dbos.external_objects (
    object_key text NOT NULL,
    store_id text NOT NULL,
    workflow_uuid text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE dbos.notifications (
    message_uuid text DEFAULT gen_random_uuid() NOT NULL,
    destination_uuid text NOT NULL,
    topic text,
    message text NOT NULL,
    created_at_epoch_ms bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    serialization text,
    consumed boolean DEFAULT false NOT NULL,
    consumed_by_function_id integer
);
CREATE TABLE dbos.operation_outputs (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    function_name text DEFAULT ''::text NOT NULL,
    output text,
    error text,
    child_workflow_id text,
    started_at_epoch_ms bigint,
    completed_at_epoch_ms bigint,
    serialization text,
    application_name text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.queues (
    queue_id text DEFAULT (gen_random_uuid())::text NOT NULL,
    name text NOT NULL,
    concurrency integer,
    worker_concurrency integer,
    rate_limit_max integer,
    rate_limit_period_sec double precision,
    priority_enabled boolean DEFAULT false NOT NULL,
    partition_queue boolean DEFAULT false NOT NULL,
    polling_interval_sec double precision DEFAULT 1.0 NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text,
    partition_concurrency integer,
    partition_worker_concurrency integer,
    partition_rate_limit_max integer,
    partition_rate_limit_period_sec double precision
);
CREATE TABLE dbos.streams (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    "offset" integer NOT NULL,
    function_id integer DEFAULT 0 NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events_history (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_input (
    workflow_uuid text NOT NULL,
    inputs text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_output (
    workflow_uuid text NOT NULL,
    output text,
    error text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_schedules (
    schedule_id text NOT NULL,
    schedule_name text NOT NULL,
    workflow_name text NOT NULL,
    workflow_class_name text,
    schedule text NOT NULL,
    status text DEFAULT 'ACTIVE'::text NOT NULL,
    context text NOT NULL,
    last_fired_at text,
    automatic_backfill boolean DEFAULT false NOT NULL,
    cron_timezone text,
    queue_name text,
    application_name text,
    object_name text,
    object_id text,
    queue_partition_key text
);
CREATE TABLE dbos.workflow_status (
    workflow_uuid text NOT NULL,
    status text,
    name text,
    authenticated_user text,
    assumed_role text,
    authenticated_roles text,
    request text,
    output text,
    error text,
    executor_id text,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    application_version text,
    application_id text,
    class_name character varying(255) DEFAULT NULL::character varying,
    config_name character varying(255) DEFAULT NULL::character varying,
    recovery_attempts bigint DEFAULT 0,
    queue_name text,
    workflow_timeout_ms bigint,
    workflow_deadline_epoch_ms bigint,
    inputs text,
    started_at_epoch_ms bigint,
    deduplication_id text,
    priority integer DEFAULT 0 NOT NULL,
    queue_partition_key text,
    forked_from text,
    owner_xid text,
    parent_workflow_id text,
    serialization text,
    delay_until_epoch_ms bigint,
    was_forked_from boolean DEFAULT false NOT NULL,
    rate_limited boolean DEFAULT false NOT NULL,
    completed_at bigint,
    attributes jsonb,
    schedule_name text,
    debounce_deadline_epoch_ms bigint,
    is_debounced boolean DEFAULT false NOT NULL,
    application_name text,
    creator_xid text,
    suspend_key text,
    archive_pending boolean,
    result_waiter_ids text[],
    object_name text,
    object_id text
);
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.alert_endings (
    identity text NOT NULL,
    started_at timestamp without time zone NOT NULL,
    received_at timestamp without time zone NOT NULL,
    doubts integer NOT NULL,
    doubted_at timestamp without time zone
);
CREATE TABLE public.alerts (
    id integer NOT NULL,
    incident_id integer,
    identity text NOT NULL,
    sender text NOT NULL,
    lasts text NOT NULL,
    footprint text NOT NULL,
    subject text NOT NULL,
    node_role text,
    started_at timestamp without time zone NOT NULL,
    received_at timestamp without time zone NOT NULL,
    last_seen_at timestamp without time zone NOT NULL,
    listed_by_sender boolean NOT NULL,
    cleared_at timestamp without time zone,
    cleared_by text,
    awaiting_since timestamp without time zone,
    record json NOT NULL,
    severity text DEFAULT 'SEV3'::text NOT NULL,
    ended_at timestamp without time zone,
    recurrence text,
    call_due_at timestamp without time zone,
    call_outcome text,
    notification_id integer
);
CREATE SEQUENCE public.alerts_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.alerts_id_seq OWNED BY public.alerts.id;
CREATE TABLE public.attempts (
    id integer NOT NULL,
    incident_id integer NOT NULL,
    state text NOT NULL,
    target text,
    holds_target boolean NOT NULL,
    suspends boolean NOT NULL,
    started_at timestamp without time zone,
    failed_at timestamp without time zone,
    due_at timestamp without time zone,
    record json NOT NULL
);
CREATE SEQUENCE public.attempts_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.attempts_id_seq OWNED BY public.attempts.id;
CREATE TABLE public.audit (
    number integer NOT NULL,
    at text NOT NULL,
    principal_kind text NOT NULL,
    principal text NOT NULL,
    event text NOT NULL,
    details text NOT NULL,
    hash text NOT NULL
);
CREATE TABLE public.audit_head (
    id integer NOT NULL,
    number integer NOT NULL,
    hash text NOT NULL
);
CREATE TABLE public.briefs (
    incident_id integer NOT NULL,
    told json NOT NULL,
    sightings json NOT NULL,
    watch_due_at timestamp without time zone
);
CREATE TABLE public.catch_ups (
    incident_id integer NOT NULL,
    person text NOT NULL,
    added_by text
);
CREATE TABLE public.changes (
    digest text NOT NULL,
    at timestamp without time zone NOT NULL,
    received_at timestamp without time zone NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.chat (
    incident_id integer NOT NULL,
    ts text NOT NULL,
    channel_id text NOT NULL,
    thread_ts text,
    author text NOT NULL,
    at timestamp without time zone NOT NULL,
    text text NOT NULL,
    is_for_us boolean NOT NULL,
    is_steer boolean DEFAULT false NOT NULL,
    may_steer boolean DEFAULT true NOT NULL,
    rules_out json NOT NULL,
    rules_in json NOT NULL,
    answer json,
    looks_at json DEFAULT '[]'::json NOT NULL
);
CREATE TABLE public.escalations (
    incident_id integer NOT NULL,
    key text NOT NULL,
    at timestamp without time zone NOT NULL,
    severity text NOT NULL,
    reason text NOT NULL,
    failed_action boolean NOT NULL,
    is_answered boolean DEFAULT false NOT NULL
);
CREATE TABLE public.evaluations (
    incident_id integer NOT NULL,
    night date NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.evidence (
    incident_id integer NOT NULL,
    id text NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.explorations (
    id integer NOT NULL,
    record json NOT NULL,
    is_untold boolean NOT NULL
);
CREATE SEQUENCE public.explorations_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.explorations_id_seq OWNED BY public.explorations.id;
CREATE TABLE public.fixes (
    incident_id integer NOT NULL,
    key text NOT NULL,
    due_at timestamp without time zone,
    record json NOT NULL
);
CREATE TABLE public.graphs (
    incident_id integer NOT NULL,
    key text NOT NULL,
    png bytea NOT NULL
);
CREATE TABLE public.guides (
    id integer NOT NULL,
    source text NOT NULL,
    at timestamp without time zone NOT NULL,
    text text NOT NULL
);
CREATE SEQUENCE public.guides_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.guides_id_seq OWNED BY public.guides.id;
CREATE TABLE public.heads_ups (
    id integer NOT NULL,
    incident_id integer NOT NULL,
    key text NOT NULL,
    state text NOT NULL,
    draft json NOT NULL,
    drafted_at timestamp without time zone NOT NULL,
    remarks integer NOT NULL,
    due_at timestamp without time zone,
    claimed_until timestamp without time zone,
    posted_at timestamp without time zone,
    grade json
);
CREATE SEQUENCE public.heads_ups_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.heads_ups_id_seq OWNED BY public.heads_ups.id;
CREATE TABLE public.incident_events (
    id integer NOT NULL,
    incident_id integer NOT NULL,
    kind text NOT NULL,
    at timestamp without time zone NOT NULL,
    person text,
    detail text,
    name text
);
CREATE SEQUENCE public.incident_events_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.incident_events_id_seq OWNED BY public.incident_events.id;
CREATE TABLE public.incidents (
    id integer NOT NULL,
    title text NOT NULL,
    alert_name text NOT NULL,
    service text,
    scope json NOT NULL,
    severity text NOT NULL,
    status text NOT NULL,
    destination text NOT NULL,
    opened_at timestamp without time zone NOT NULL,
    cleared_at timestamp without time zone,
    resolved_at timestamp without time zone,
    resolved_by text,
    resolved_elsewhere json,
    reopened_at timestamp without time zone,
    acknowledged json,
    lead text,
    lead_since timestamp without time zone,
    channel_id text,
    thread_ts text,
    needs_showing boolean NOT NULL,
    news integer NOT NULL,
    waves integer NOT NULL,
    last_wave_at timestamp without time zone,
    wave_due_at timestamp without time zone,
    quiet_waves integer DEFAULT 0 NOT NULL,
    reasoning_due_at timestamp without time zone,
    mitigated_at timestamp without time zone,
    mitigated_by text,
    muted_until timestamp without time zone,
    severity_set_by text,
    severity_set_at timestamp without time zone,
    merged_into integer,
    owner text,
    private boolean DEFAULT false NOT NULL,
    severity_set_to text,
    declared_by text,
    description text,
    reopened_by text,
    split_from integer,
    shared_outside boolean DEFAULT false NOT NULL,
    noise_of integer,
    is_storm boolean DEFAULT false NOT NULL,
    relapsed_at timestamp without time zone,
    held_until timestamp without time zone,
    merged_because text
);
CREATE SEQUENCE public.incidents_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.incidents_id_seq OWNED BY public.incidents.id;
CREATE TABLE public.labels (
    id integer NOT NULL,
    incident_id integer NOT NULL,
    at timestamp without time zone NOT NULL,
    tier text NOT NULL,
    labeller text NOT NULL,
    record json NOT NULL
);
CREATE SEQUENCE public.labels_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.labels_id_seq OWNED BY public.labels.id;
CREATE TABLE public.latest_words (
    identity text NOT NULL,
    topic text NOT NULL,
    at timestamp without time zone NOT NULL,
    firing boolean NOT NULL,
    received_at timestamp without time zone NOT NULL,
    record json
);
CREATE TABLE public.map_details (
    id integer NOT NULL,
    service text NOT NULL,
    aspect text NOT NULL,
    value text NOT NULL,
    folded text NOT NULL,
    origin text NOT NULL,
    since timestamp without time zone NOT NULL,
    until timestamp without time zone
);
CREATE SEQUENCE public.map_details_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.map_details_id_seq OWNED BY public.map_details.id;
CREATE TABLE public.map_facts (
    digest text NOT NULL,
    kind text NOT NULL,
    subject text NOT NULL,
    object text,
    origin text NOT NULL,
    first_seen_at timestamp without time zone NOT NULL,
    last_seen_at timestamp without time zone NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.memories (
    id integer NOT NULL,
    key text NOT NULL,
    origin text NOT NULL,
    source text NOT NULL,
    status text NOT NULL,
    incident_id integer,
    checked_at timestamp without time zone,
    doubt text
);
CREATE SEQUENCE public.memories_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.memories_id_seq OWNED BY public.memories.id;
CREATE TABLE public.memory_terms (
    term text NOT NULL,
    version_id integer NOT NULL
);
CREATE TABLE public.memory_versions (
    id integer NOT NULL,
    memory_id integer NOT NULL,
    key text NOT NULL,
    since timestamp without time zone NOT NULL,
    until timestamp without time zone,
    record json NOT NULL
);
CREATE SEQUENCE public.memory_versions_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.memory_versions_id_seq OWNED BY public.memory_versions.id;
CREATE TABLE public.model_calls (
    id integer NOT NULL,
    at timestamp without time zone NOT NULL,
    purpose text NOT NULL,
    model text NOT NULL,
    incident_id integer,
    live boolean NOT NULL,
    cost_usd double precision NOT NULL,
    settled boolean NOT NULL,
    input_tokens integer,
    output_tokens integer
);
CREATE SEQUENCE public.model_calls_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.model_calls_id_seq OWNED BY public.model_calls.id;
CREATE TABLE public.nights (
    job text NOT NULL,
    night date NOT NULL
);
CREATE TABLE public.notifications (
    id integer NOT NULL,
    incident_id integer,
    kind text NOT NULL,
    name text NOT NULL,
    reference text NOT NULL,
    severity text NOT NULL,
    at timestamp without time zone NOT NULL,
    outbox_id integer,
    rang_at timestamp without time zone
);
CREATE SEQUENCE public.notifications_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.notifications_id_seq OWNED BY public.notifications.id;
CREATE TABLE public.outbox (
    id integer NOT NULL,
    incident_id integer,
    key text NOT NULL,
    lane text NOT NULL,
    nonce text NOT NULL,
    write json NOT NULL,
    version integer NOT NULL,
    state text NOT NULL,
    failures integer NOT NULL,
    not_before timestamp without time zone NOT NULL,
    in_doubt_since timestamp without time zone,
    result text,
    error text,
    put_at timestamp without time zone,
    question_id integer
);
CREATE SEQUENCE public.outbox_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.outbox_id_seq OWNED BY public.outbox.id;
CREATE TABLE public.pauses (
    key text NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.promises (
    incident_id integer NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.questions (
    id integer NOT NULL,
    channel_id text NOT NULL,
    thread_ts text NOT NULL,
    ts text NOT NULL,
    author text NOT NULL,
    at timestamp without time zone NOT NULL,
    text text NOT NULL,
    may_steer boolean NOT NULL,
    by_a_guest boolean NOT NULL,
    is_alone boolean NOT NULL,
    look json,
    graph bytea,
    answer json
);
CREATE SEQUENCE public.questions_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.questions_id_seq OWNED BY public.questions.id;
CREATE TABLE public.reports (
    key text NOT NULL,
    at timestamp without time zone NOT NULL,
    received_at timestamp without time zone NOT NULL,
    person text NOT NULL,
    text text NOT NULL,
    topics text NOT NULL,
    seen_by_model boolean NOT NULL
);
CREATE TABLE public.reviews (
    incident_id integer NOT NULL,
    record json NOT NULL,
    review_due_at timestamp without time zone,
    freeze_due_at timestamp without time zone
);
CREATE TABLE public.rollouts (
    id integer NOT NULL,
    service text NOT NULL,
    due_at timestamp without time zone,
    record json NOT NULL
);
CREATE SEQUENCE public.rollouts_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.rollouts_id_seq OWNED BY public.rollouts.id;
CREATE TABLE public.setups (
    id integer NOT NULL,
    record json NOT NULL
);
CREATE SEQUENCE public.setups_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.setups_id_seq OWNED BY public.setups.id;
CREATE TABLE public.showings (
    incident_id integer NOT NULL,
    due_at timestamp without time zone NOT NULL
);
CREATE TABLE public.skill_uses (
    incident_id integer NOT NULL,
    skill text NOT NULL,
    named text,
    unaided text
);
CREATE TABLE public.slack_requests (
    digest text NOT NULL,
    at timestamp without time zone NOT NULL
);
CREATE TABLE public.tallies (
    id integer NOT NULL,
    key text NOT NULL,
    at timestamp without time zone NOT NULL
);
CREATE SEQUENCE public.tallies_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tallies_id_seq OWNED BY public.tallies.id;
CREATE TABLE public.tickets (
    key text NOT NULL,
    holder text NOT NULL,
    expires_at timestamp without time zone NOT NULL
);
CREATE TABLE public.trajectories (
    incident_id integer NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.updates (
    incident_id integer NOT NULL,
    number integer NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.verdicts (
    id integer NOT NULL,
    heads_up_id integer NOT NULL,
    at timestamp without time zone NOT NULL,
    record json NOT NULL
);
CREATE SEQUENCE public.verdicts_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.verdicts_id_seq OWNED BY public.verdicts.id;
CREATE TABLE public.votes (
    heads_up_id integer NOT NULL,
    person text NOT NULL,
    helpful boolean NOT NULL
);
CREATE TABLE public.waiting_alerts (
    id integer NOT NULL,
    identity text NOT NULL,
    severity text NOT NULL,
    record text NOT NULL,
    plain_identity text
);
CREATE SEQUENCE public.waiting_alerts_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.waiting_alerts_id_seq OWNED BY public.waiting_alerts.id;
CREATE TABLE public.waves (
    incident_id integer NOT NULL,
    number integer NOT NULL,
    as_of timestamp without time zone NOT NULL,
    has_hypothesis boolean NOT NULL,
    diagnosis json NOT NULL,
    engine json,
    assessment json NOT NULL,
    delta json NOT NULL,
    graph text,
    raw json
);
CREATE TABLE public.waves_staged (
    incident_id integer NOT NULL,
    number integer NOT NULL,
    runs integer NOT NULL
);
CREATE TABLE public.workers (
    number integer NOT NULL,
    name text NOT NULL,
    seen_at timestamp without time zone
);
CREATE SEQUENCE public.workers_number_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.workers_number_seq OWNED BY public.workers.number;
ALTER TABLE ONLY public.alerts ALTER COLUMN id SET DEFAULT nextval('public.alerts_id_seq'::regclass);
ALTER TABLE ONLY public.attempts ALTER COLUMN id SET DEFAULT nextval('public.attempts_id_seq'::regclass);
ALTER TABLE ONLY public.explorations ALTER COLUMN id SET DEFAULT nextval('public.explorations_id_seq'::regclass);
ALTER TABLE ONLY public.guides ALTER COLUMN id SET DEFAULT nextval('public.guides_id_seq'::regclass);
ALTER TABLE ONLY public.heads_ups ALTER COLUMN id SET DEFAULT nextval('public.heads_ups_id_seq'::regclass);
ALTER TABLE ONLY public.incident_events ALTER COLUMN id SET DEFAULT nextval('public.incident_events_id_seq'::regclass);
ALTER TABLE ONLY public.incidents ALTER COLUMN id SET DEFAULT nextval('public.incidents_id_seq'::regclass);
ALTER TABLE ONLY public.labels ALTER COLUMN id SET DEFAULT nextval('public.labels_id_seq'::regclass);
ALTER TABLE ONLY public.map_details ALTER COLUMN id SET DEFAULT nextval('public.map_details_id_seq'::regclass);
ALTER TABLE ONLY public.memories ALTER COLUMN id SET DEFAULT nextval('public.memories_id_seq'::regclass);
ALTER TABLE ONLY public.memory_versions ALTER COLUMN id SET DEFAULT nextval('public.memory_versions_id_seq'::regclass);
ALTER TABLE ONLY public.model_calls ALTER COLUMN id SET DEFAULT nextval('public.model_calls_id_seq'::regclass);
ALTER TABLE ONLY public.notifications ALTER COLUMN id SET DEFAULT nextval('public.notifications_id_seq'::regclass);
ALTER TABLE ONLY public.outbox ALTER COLUMN id SET DEFAULT nextval('public.outbox_id_seq'::regclass);
ALTER TABLE ONLY public.questions ALTER COLUMN id SET DEFAULT nextval('public.questions_id_seq'::regclass);
ALTER TABLE ONLY public.rollouts ALTER COLUMN id SET DEFAULT nextval('public.rollouts_id_seq'::regclass);
ALTER TABLE ONLY public.setups ALTER COLUMN id SET DEFAULT nextval('public.setups_id_seq'::regclass);
ALTER TABLE ONLY public.tallies ALTER COLUMN id SET DEFAULT nextval('public.tallies_id_seq'::regclass);
ALTER TABLE ONLY public.verdicts ALTER COLUMN id SET DEFAULT nextval('public.verdicts_id_seq'::regclass);
ALTER TABLE ONLY public.waiting_alerts ALTER COLUMN id SET DEFAULT nextval('public.waiting_alerts_id_seq'::regclass);
ALTER TABLE ONLY public.workers ALTER COLUMN number SET DEFAULT nextval('public.workers_number_seq'::regclass);
INSERT INTO dbos.application_versions VALUES ('588542a3-7de0-4314-8b3f-84b660d8a48e', '1', 1798708718266, 1798708718266, 'midwatch');
INSERT INTO dbos.dbos_migrations VALUES (142);
INSERT INTO dbos.operation_outputs VALUES ('wave-1-1-1798708718.540821-0', 1, 'investigate', 'true', NULL, NULL, 1798708718616, 1798708719304, 'portable_json', 'midwatch', 1798708719308);
INSERT INTO dbos.operation_outputs VALUES ('wave-1-1-1798708718.540821-0', 2, 'draw', 'null', NULL, NULL, 1798708719313, 1798708719325, 'portable_json', 'midwatch', 1798708719329);
INSERT INTO dbos.operation_outputs VALUES ('wave-1-1-1798708718.540821-0', 3, 'learn', 'null', NULL, NULL, 1798708719330, 1798708719402, 'portable_json', 'midwatch', 1798708719403);
INSERT INTO dbos.operation_outputs VALUES ('watch-1-1798708719.535749-0', 1, 'look for a recurrence', 'null', NULL, NULL, 1798708719604, 1798708719710, 'portable_json', 'midwatch', 1798708719711);
INSERT INTO dbos.operation_outputs VALUES ('wave-2-1-1798708719.63732-0', 1, 'investigate', 'true', NULL, NULL, 1798708719695, 1798708719844, 'portable_json', 'midwatch', 1798708719847);
INSERT INTO dbos.operation_outputs VALUES ('wave-2-1-1798708719.63732-0', 2, 'draw', 'null', NULL, NULL, 1798708719848, 1798708719866, 'portable_json', 'midwatch', 1798708719867);
INSERT INTO dbos.operation_outputs VALUES ('wave-2-1-1798708719.63732-0', 3, 'learn', 'null', NULL, NULL, 1798708719869, 1798708720047, 'portable_json', 'midwatch', 1798708720048);
INSERT INTO dbos.workflow_input VALUES ('wave-1-1-1798708718.540821-0', '{"namedArgs":{},"positionalArgs":[1,1]}', 1798708718608);
INSERT INTO dbos.workflow_input VALUES ('watch-1-1798708719.535749-0', '{"namedArgs":{},"positionalArgs":[1]}', 1798708719599);
INSERT INTO dbos.workflow_input VALUES ('wave-2-1-1798708719.63732-0', '{"namedArgs":{},"positionalArgs":[2,1]}', 1798708719691);
INSERT INTO dbos.workflow_output VALUES ('wave-1-1-1798708718.540821-0', 'null', NULL, 1798708719411);
INSERT INTO dbos.workflow_output VALUES ('watch-1-1798708719.535749-0', 'null', NULL, 1798708719715);
INSERT INTO dbos.workflow_output VALUES ('wave-2-1-1798708719.63732-0', 'null', NULL, 1798708720052);
INSERT INTO dbos.workflow_status VALUES ('wave-1-1-1798708718.540821-0', 'SUCCESS', 'wave', NULL, NULL, NULL, NULL, NULL, NULL, 'worker-c63bd40c', 1798708718605, 1798708719411, '1', '', 'Waves', 'midwatch', 1, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798708719411, 'null', NULL, NULL, false, 'midwatch', 'c512dbab-a881-4a43-b2d7-eee679ce3243', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('watch-1-1798708719.535749-0', 'SUCCESS', 'watch', NULL, NULL, NULL, NULL, NULL, NULL, 'worker-c63bd40c', 1798708719598, 1798708719715, '1', '', 'HeadsUps', 'midwatch', 1, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798708719715, 'null', NULL, NULL, false, 'midwatch', '9422685d-ebc1-4481-bb88-9a9db4f1ab49', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('wave-2-1-1798708719.63732-0', 'SUCCESS', 'wave', NULL, NULL, NULL, NULL, NULL, NULL, 'worker-c63bd40c', 1798708719690, 1798708720052, '1', '', 'Waves', 'midwatch', 1, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798708720052, 'null', NULL, NULL, false, 'midwatch', '6cc735e9-0a4f-4ee2-9fa5-f129dcc2acb3', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.alembic_version VALUES ('0017');
INSERT INTO public.alerts VALUES (1, 1, '33ca275ce73570a82f62e6a45a219422', 'generic', 'while repeated', '{"subject":"search","scope":{"environment":null,"cluster":null,"namespace":null},"technology":null,"part_of":null,"nodes":[],"node_role":null}', 'search', NULL, '2026-12-31 09:18:38.51969', '2026-12-31 09:18:38.540821', '2026-12-31 09:18:38.540821', false, NULL, NULL, NULL, '{"sender": "generic", "fingerprint": "cd2e7775cc9b11a0cb8199f4d0d2a1ee", "name": "Down", "started_at": "2026-12-31T09:18:38.519690Z", "start_is_known": false, "firing": true, "ended_at": null, "severity": "SEV2", "service": "search", "subject_kind": "service", "technology": null, "part_of": null, "node": null, "scope": {"environment": null, "cluster": null, "namespace": null}, "former_scope": null, "plain_fingerprint": "cd2e7775cc9b11a0cb8199f4d0d2a1ee", "summary": "", "labels": {"service": "search", "severity": "sev2"}, "annotations": {}, "metric": null, "url": null, "lasts": "while repeated", "changed_at": null, "amends": null, "pager": null, "actor": null, "relay_key": null, "key_names_the_stage": false, "lists_labels": false, "aliases": [], "owner": null}', 'SEV2', NULL, NULL, NULL, 'told', 1);
INSERT INTO public.alerts VALUES (2, 2, '77c2fd7695736d591b0e2a2d1cf743c9', 'generic', 'while repeated', '{"subject":"cart","scope":{"environment":null,"cluster":null,"namespace":null},"technology":null,"part_of":null,"nodes":[],"node_role":null}', 'cart', NULL, '2026-12-31 09:18:39.618868', '2026-12-31 09:18:39.63732', '2026-12-31 09:18:39.63732', false, NULL, NULL, NULL, '{"sender": "generic", "fingerprint": "4b409e268d132d15d69127423587f000", "name": "Down", "started_at": "2026-12-31T09:18:39.618868Z", "start_is_known": false, "firing": true, "ended_at": null, "severity": "SEV2", "service": "cart", "subject_kind": "service", "technology": null, "part_of": null, "node": null, "scope": {"environment": null, "cluster": null, "namespace": null}, "former_scope": null, "plain_fingerprint": "4b409e268d132d15d69127423587f000", "summary": "", "labels": {"service": "cart", "severity": "sev2"}, "annotations": {}, "metric": null, "url": null, "lasts": "while repeated", "changed_at": null, "amends": null, "pager": null, "actor": null, "relay_key": null, "key_names_the_stage": false, "lists_labels": false, "aliases": [], "owner": null}', 'SEV2', NULL, NULL, NULL, 'told', 2);
INSERT INTO public.attempts VALUES (1, 2, 'waiting', 'webhook:production/cart', false, false, NULL, NULL, '2122-10-29 09:18:40.020535', '{"incident_id": 2, "request": {"tool": "clear_cache", "args": {"service": "cart"}, "reason": "It may help", "by": {"kind": "agent", "name": "api"}}, "asked_at": "2026-12-31T09:18:39.819218Z", "state": "waiting", "note": "", "refusal": null, "plan": {"tool": "clear_cache", "args": {"service": "cart"}, "service": "cart", "scope": {"environment": null, "cluster": null, "namespace": null}, "target": "webhook:production/cart", "summary": "Clear the cache of cart", "button": "Clear the cache", "steps": [{"name": "call", "summary": "Clear the cache of cart", "data": {"url": "1987ccf0b6023b926b1c6719575893d5"}, "suspends": null}], "diff": ["Would change 1 thing"], "blast_radius": "cart, through the clear_cache webhook", "undo": null, "reversible": true, "warnings": [], "mends": true}, "scope": {"environment": null, "cluster": null, "namespace": null}, "changes": [], "grounds": [], "risk": {"score": 0, "reasons": [], "is_high": false}, "automatic": false, "expires_at": "2122-10-29T09:18:40.020535Z", "decided_by": null, "decided_at": null, "rejection": "", "started_at": null, "work": "apply", "todo": [], "applied": [], "sent": null, "halted": false, "afterwards": "done", "changed_at": null, "verifying_since": null, "health": null, "failed_at": null, "reminders": 0, "reminded_at": null, "due_at": "2122-10-29T09:18:40.020535Z", "history": [{"at": "2026-12-31T09:18:40.020535Z", "by": {"kind": "agent", "name": "api"}, "name": "proposed", "text": ""}], "link": null}');
INSERT INTO public.audit VALUES (1, '2026-12-31T09:18:40.020535+00:00', 'agent', 'api', 'proposed', '{"args": {"service": "cart"}, "attempt": "1-0543112a8cf943c00f930a2d17eb5511", "incident": 2, "plan": {"args": {"service": "cart"}, "blast_radius": "cart, through the clear_cache webhook", "button": "Clear the cache", "diff": ["Would change 1 thing"], "mends": true, "reversible": true, "scope": {"cluster": null, "environment": null, "namespace": null}, "service": "cart", "summary": "Clear the cache of cart", "target": "webhook:production/cart", "tool": "clear_cache", "undo": null, "warnings": []}, "reason": "It may help", "salt": "ab58c1ee848e2b7db248fbb51fa1680f", "text": "", "tool": "clear_cache"}', '9d2eeff1705bac7a28ba1036b78e74e83ce183d2d662a5991adeaf7313a9644b');
INSERT INTO public.audit_head VALUES (1, 1, '9d2eeff1705bac7a28ba1036b78e74e83ce183d2d662a5991adeaf7313a9644b');
INSERT INTO public.briefs VALUES (1, '{"since": "2026-12-31T09:18:38.814027Z", "has_findings": true, "severity": "SEV2", "severity_set_at": null, "belief": null, "causes": 0, "rises": 0, "reopened_at": null, "relapsed_at": null, "calm": {"since": "2026-12-31T09:18:39.509932Z", "declared_at": "2026-12-31T09:18:39.509932Z"}, "places": []}', '[]', '2026-12-31 09:19:39.612907');
INSERT INTO public.briefs VALUES (2, '{"since": "2026-12-31T09:18:39.871324Z", "has_findings": true, "severity": "SEV2", "severity_set_at": null, "belief": null, "causes": 0, "rises": 0, "reopened_at": null, "relapsed_at": null, "calm": null, "places": []}', '[]', NULL);
INSERT INTO public.escalations VALUES (1, 'SEV2 since 1798708719', '2026-12-31 09:18:38.630071', 'SEV2', 'A person is needed: no cause has been found yet.', false, true);
INSERT INTO public.escalations VALUES (1, 'alert 1 since 1798708719', '2026-12-31 09:18:38.540821', 'SEV2', 'A person is needed: Down on search has fired.', false, true);
INSERT INTO public.escalations VALUES (2, 'SEV2 since 1798708720', '2026-12-31 09:18:39.708447', 'SEV2', 'A person is needed: no cause has been found yet.', false, true);
INSERT INTO public.escalations VALUES (2, 'alert 2 since 1798708720', '2026-12-31 09:18:39.63732', 'SEV2', 'A person is needed: Down on cart has fired.', false, true);
INSERT INTO public.incident_events VALUES (1, 1, 'resolved', '2026-12-31 09:18:39.509932', 'U0LOCALYOU', NULL, NULL);
INSERT INTO public.incidents VALUES (2, 'Down', 'Down', 'cart', '{"environment": null, "cluster": null, "namespace": null}', 'SEV2', 'open', 'channel', '2026-12-31 09:18:39.63732', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'CF8E7619F70', NULL, true, 0, 1, '2026-12-31 09:18:39.835015', '2026-12-31 09:19:09.835015', 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, NULL, false, NULL, NULL, NULL);
INSERT INTO public.incidents VALUES (1, 'Down', 'Down', 'search', '{"environment": null, "cluster": null, "namespace": null}', 'SEV2', 'resolved', 'channel', '2026-12-31 09:18:38.540821', NULL, '2026-12-31 09:18:39.509932', 'U0LOCALYOU', NULL, NULL, NULL, NULL, NULL, 'C0B39131F20', NULL, false, 0, 1, '2026-12-31 09:18:39.288914', '2026-12-31 09:19:09.288914', 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, NULL, false, NULL, NULL, NULL);
INSERT INTO public.nights VALUES ('explore', '2026-12-31');
INSERT INTO public.nights VALUES ('evaluate', '2026-12-31');
INSERT INTO public.nights VALUES ('weekly', '2026-12-28');
INSERT INTO public.notifications VALUES (1, 1, 'on call', '', 'midwatch-119dd747d7', 'SEV2', '2026-12-31 09:18:39.327586', NULL, NULL);
INSERT INTO public.notifications VALUES (2, 2, 'on call', '', 'midwatch-b1c93ffe06', 'SEV2', '2026-12-31 09:18:39.871324', NULL, NULL);
INSERT INTO public.outbox VALUES (1, 1, 'channel', 'new SEV2 channels', 'f5793033f58a02f45fbe5758', '{"kind": "channel", "names": ["inc-1-search-down", "inc-1-search-down-20261231", "inc-1-search-down-20261231-091838"], "private": false}', 1, 'done', 0, '2026-12-31 09:18:38.760042', NULL, 'C0B39131F20', NULL, '2026-12-31 09:18:38.711579', NULL);
INSERT INTO public.outbox VALUES (9, 2, 'sharing of C0INCIDENTS', 'sharing of C0INCIDENTS', '2956e151338aa9f515d8eb51', '{"kind": "sharing", "channel": "C0INCIDENTS", "asked_at": "2026-12-31T09:18:00Z"}', 1, 'done', 0, '2026-12-31 09:18:40.055704', NULL, 'not shared', NULL, '2026-12-31 09:18:39.953252', NULL);
INSERT INTO public.outbox VALUES (2, 1, 'sharing of C0INCIDENTS', 'sharing of C0INCIDENTS', '8f1a15ec16428a9d2910fbbe', '{"kind": "sharing", "channel": "C0INCIDENTS", "asked_at": "2026-12-31T09:18:00Z"}', 1, 'done', 0, '2026-12-31 09:18:38.879775', NULL, 'not shared', NULL, '2026-12-31 09:18:38.82414', NULL);
INSERT INTO public.outbox VALUES (3, 1, 'announcement', 'e4b02a2f0c32c9850dacfa03', 'e4b02a2f0c32c9850dacfa03', '{"kind": "message", "channel": "C0INCIDENTS", "thread_ts": null, "text": "Resolved: SEV2 search: Down. No cause found. <#C0B39131F20>", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "Resolved: SEV2 search: Down. No cause found. <#C0B39131F20>", "verbatim": true}}], "perishable": false, "only_shares": false}', 3, 'done', 0, '2026-12-31 09:18:39.605123', NULL, '1798708718.891266', NULL, '2026-12-31 09:18:38.825609', NULL);
INSERT INTO public.outbox VALUES (4, 1, 'card', '1cd8d5da6f19b681a60907ef', '1cd8d5da6f19b681a60907ef', '{"kind": "message", "channel": "C0B39131F20", "thread_ts": null, "text": "Resolved: SEV2 search: Down. No cause found.", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*Resolved: SEV2 search: Down*\nResolved by <@U0LOCALYOU> at <!date^1798708719^{time}|09:18 UTC>.", "verbatim": true}}, {"type": "section", "text": {"type": "mrkdwn", "text": "*No cause found*\nI found no evidence that points to a cause.", "verbatim": true}}, {"type": "context", "elements": [{"type": "mrkdwn", "text": "Down on search: firing since <!date^1798708718^{time}|09:18 UTC>\nIncident 1\nChecked at <!date^1798708718^{time}|09:18 UTC>, without a model", "verbatim": true}]}, {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Reopen", "emoji": false}, "action_id": "reopen", "value": "1", "confirm": {"title": {"type": "plain_text", "text": "Reopen this incident?", "emoji": false}, "text": {"type": "plain_text", "text": "It then stays open until a person resolves it.", "emoji": false}, "confirm": {"type": "plain_text", "text": "Reopen", "emoji": false}, "deny": {"type": "plain_text", "text": "Cancel", "emoji": false}}}]}], "perishable": false, "only_shares": false}', 3, 'done', 0, '2026-12-31 09:18:39.605784', NULL, '1798708718.896932', NULL, '2026-12-31 09:18:38.835226', NULL);
INSERT INTO public.outbox VALUES (8, 2, 'channel', 'new SEV2 channels', '230079bbd608f9c7bdbefc1f', '{"kind": "channel", "names": ["inc-2-cart-down", "inc-2-cart-down-20261231", "inc-2-cart-down-20261231-091839"], "private": false}', 1, 'done', 0, '2026-12-31 09:18:39.803967', NULL, 'CF8E7619F70', NULL, '2026-12-31 09:18:39.744028', NULL);
INSERT INTO public.outbox VALUES (10, 2, 'announcement', '6457a3ba3022547509b98e53', '6457a3ba3022547509b98e53', '{"kind": "message", "channel": "C0INCIDENTS", "thread_ts": null, "text": "SEV2 cart: Down. No cause found yet. Approval needed: Clear the cache of cart. <#CF8E7619F70>", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "SEV2 cart: Down. No cause found yet. Approval needed: Clear the cache of cart. <#CF8E7619F70>", "verbatim": true}}], "perishable": false, "only_shares": false}', 2, 'done', 0, '2026-12-31 09:18:40.182444', NULL, '1798708720.057790', NULL, '2026-12-31 09:18:39.955307', NULL);
INSERT INTO public.outbox VALUES (5, 1, 'pin', 'b8406527251e860ed2144ed8', 'b8406527251e860ed2144ed8', '{"kind": "pin", "channel": "C0B39131F20", "ts": "1798708718.896932"}', 1, 'done', 0, '2026-12-31 09:18:38.98601', NULL, NULL, NULL, '2026-12-31 09:18:38.955256', NULL);
INSERT INTO public.outbox VALUES (6, 1, 'topic of C0B39131F20', 'a841b7f03212efad4b4b8887', 'a841b7f03212efad4b4b8887', '{"kind": "topic", "channel": "C0B39131F20", "topic": "search: Down. The pinned card has the latest."}', 1, 'done', 0, '2026-12-31 09:18:38.987728', NULL, NULL, NULL, '2026-12-31 09:18:38.956529', NULL);
INSERT INTO public.outbox VALUES (7, 1, 'update 1', 'be0c73e7121877c6c918839b', 'be0c73e7121877c6c918839b', '{"kind": "message", "channel": "C0B39131F20", "thread_ts": null, "text": "SEV2 update: Down (search). No cause found yet.", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*SEV2 update*, <!date^1798708719^{time}|09:18 UTC>\n*Impact:* Down (search).\n*Known:* No cause found yet.\n*Next:* This needs a person. The investigation goes on meanwhile.", "verbatim": true}}, {"type": "context", "elements": [{"type": "mrkdwn", "text": "Resolved at <!date^1798708719^{time}|09:18 UTC>.", "verbatim": true}]}], "perishable": false, "only_shares": false}', 2, 'done', 0, '2026-12-31 09:18:39.607311', NULL, '1798708719.424107', NULL, '2026-12-31 09:18:39.374774', NULL);
INSERT INTO public.outbox VALUES (15, 2, 'pin', '45707a4aae82bb03357da739', '45707a4aae82bb03357da739', '{"kind": "pin", "channel": "CF8E7619F70", "ts": "1798708720.059401"}', 1, 'done', 0, '2026-12-31 09:18:40.183542', NULL, NULL, NULL, '2026-12-31 09:18:40.156988', NULL);
INSERT INTO public.outbox VALUES (16, 2, 'topic of CF8E7619F70', '122c74c40c983229c391ff08', '122c74c40c983229c391ff08', '{"kind": "topic", "channel": "CF8E7619F70", "topic": "cart: Down. The pinned card has the latest."}', 1, 'done', 0, '2026-12-31 09:18:40.183947', NULL, NULL, NULL, '2026-12-31 09:18:40.158146', NULL);
INSERT INTO public.outbox VALUES (13, 2, 'approvers U0LOCALYOU into CF8E7619F70', 'CF8E7619F70', '1320a215df336c9a1a975479', '{"kind": "invitation", "channel": "CF8E7619F70", "people": ["U0LOCALYOU"]}', 1, 'done', 0, '2026-12-31 09:18:40.21859', NULL, NULL, NULL, '2026-12-31 09:18:40.086375', NULL);
INSERT INTO public.outbox VALUES (11, 2, 'card', 'a91a8c34e6f1902204424716', 'a91a8c34e6f1902204424716', '{"kind": "message", "channel": "CF8E7619F70", "thread_ts": null, "text": "SEV2 cart: Down. No cause found yet. Approval needed: Clear the cache of cart.", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*SEV2 cart: Down*\nApproval needed: Clear the cache of cart.", "verbatim": true}}, {"type": "section", "text": {"type": "mrkdwn", "text": "*No cause found yet*\nI found no evidence that points to a cause.", "verbatim": true}}, {"type": "context", "elements": [{"type": "mrkdwn", "text": "Next update by <!date^1798710480^{time}|09:48 UTC>.\nDown on cart: firing since <!date^1798708719^{time}|09:18 UTC>\nIncident 2\nChecked at <!date^1798708719^{time}|09:18 UTC>, without a model", "verbatim": true}]}, {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Take the lead", "emoji": false}, "action_id": "lead", "value": "2"}, {"type": "button", "text": {"type": "plain_text", "text": "Resolve", "emoji": false}, "action_id": "resolve", "value": "2", "confirm": {"title": {"type": "plain_text", "text": "Resolve this incident?", "emoji": false}, "text": {"type": "plain_text", "text": "Alerts that are still firing won''t reopen it.", "emoji": false}, "confirm": {"type": "plain_text", "text": "Resolve", "emoji": false}, "deny": {"type": "plain_text", "text": "Cancel", "emoji": false}}}, {"type": "overflow", "action_id": "more", "options": [{"text": {"type": "plain_text", "text": "Mark as mitigated", "emoji": false}, "value": "2 mitigated"}, {"text": {"type": "plain_text", "text": "Send a status update\u2026", "emoji": false}, "value": "2 update"}, {"text": {"type": "plain_text", "text": "Change the severity\u2026", "emoji": false}, "value": "2 severity"}, {"text": {"type": "plain_text", "text": "Mute for an hour", "emoji": false}, "value": "2 mute"}, {"text": {"type": "plain_text", "text": "See what was held back", "emoji": false}, "value": "2 why"}]}]}], "perishable": false, "only_shares": false}', 2, 'done', 0, '2026-12-31 09:18:40.18297', NULL, '1798708720.059401', NULL, '2026-12-31 09:18:39.979185', NULL);
INSERT INTO public.outbox VALUES (12, 2, 'update 1', '111cb35a18502fe2a23f9e5f', '111cb35a18502fe2a23f9e5f', '{"kind": "message", "channel": "CF8E7619F70", "thread_ts": null, "text": "SEV2 update: Down (cart). No cause found yet.", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*SEV2 update*, <!date^1798708719^{time}|09:18 UTC>\n*Impact:* Down (cart).\n*Known:* No cause found yet.\n*Next:* This needs a person. The investigation goes on meanwhile.", "verbatim": true}}, {"type": "context", "elements": [{"type": "mrkdwn", "text": "Next update by <!date^1798710480^{time}|09:48 UTC>.", "verbatim": true}]}], "perishable": false, "only_shares": false}', 1, 'done', 0, '2026-12-31 09:18:40.183279', NULL, '1798708720.187788', NULL, '2026-12-31 09:18:39.983117', NULL);
INSERT INTO public.outbox VALUES (14, 2, 'action 1', '59995171b50e417cf8b78418', '59995171b50e417cf8b78418', '{"kind": "message", "channel": "CF8E7619F70", "thread_ts": null, "text": "Approval needed: Clear the cache of cart. SEV2 cart: Down.", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*Approval needed: Clear the cache of cart*", "verbatim": true}}, {"type": "section", "text": {"type": "mrkdwn", "text": "*Dry run*\n```Would change 1 thing```", "verbatim": true}}, {"type": "section", "text": {"type": "mrkdwn", "text": "*Why,* says the agent api: \u201cIt may help\u201d", "verbatim": true}}, {"type": "section", "text": {"type": "mrkdwn", "text": "*Blast radius:* cart, through the clear_cache webhook\n*Undo:* None is needed: it leaves nothing changed", "verbatim": true}}, {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Clear the cache", "emoji": false}, "action_id": "approve", "value": "1-0543112a8cf943c00f930a2d17eb5511", "style": "primary"}, {"type": "button", "text": {"type": "plain_text", "text": "Reject", "emoji": false}, "action_id": "reject", "value": "1-0543112a8cf943c00f930a2d17eb5511"}]}, {"type": "context", "elements": [{"type": "mrkdwn", "text": "<@U0LOCALYOU> can approve until <!date^4822708720^{date_short_pretty} {time}|Oct 29 09:18 UTC>.\nAsked for by the agent api at <!date^1798708719^{time}|09:18 UTC>.", "verbatim": true}]}], "perishable": false, "only_shares": false}', 1, 'done', 0, '2026-12-31 09:18:40.280878', NULL, '1798708720.282942', NULL, '2026-12-31 09:18:40.088212', NULL);
INSERT INTO public.promises VALUES (1, '{"told": {"severity": "SEV2", "stage": "open False False", "has_findings": true, "cause": null, "is_likely": false, "action": null, "failing_share": null, "latency_multiple": null}, "due_at": null, "kept_at": null, "kept_by": null}');
INSERT INTO public.promises VALUES (2, '{"told": {"severity": "SEV2", "stage": "open False False", "has_findings": true, "cause": null, "is_likely": false, "action": null, "failing_share": null, "latency_multiple": null}, "due_at": "2026-12-31T09:48:00Z", "kept_at": null, "kept_by": null}');
INSERT INTO public.reviews VALUES (1, '{"noticed": "2ffed6ca1b01b1403764baaf9db88603", "speaks": true, "labelled": "", "performance": null, "reviewed_at": null, "postmortem": null, "postmortem_wanted": 0, "sampled": null, "frozen_at": null, "freeze_failures": 0, "freeze_problem": "", "demoted": false}', '2026-12-31 09:18:39.535749', NULL);
INSERT INTO public.setups VALUES (1, '{"at": "2026-12-31T09:18:38.290434Z", "models": "none", "prompts": "ada55be54d002ff90fdc7301bfbadf5e", "skills": []}');
INSERT INTO public.showings VALUES (1, '2026-12-31 09:33:39.509932');
INSERT INTO public.showings VALUES (2, '2026-12-31 09:23:40.224759');
INSERT INTO public.slack_requests VALUES ('7697d07ea1aaf71a12c5356c45f1bbef', '2026-12-31 09:18:39.471678');
INSERT INTO public.tallies VALUES (1, 'guard agent', '2026-12-31 09:18:39.696463');
INSERT INTO public.updates VALUES (1, 1, '{"number": 1, "at": "2026-12-31T09:18:39.327586Z", "severity": "SEV2", "content": {"words": "", "impact": "Down (search).", "known": "No cause found yet.", "next": "This needs a person. The investigation goes on meanwhile."}, "author": null, "is_holding": true, "has_findings": true}');
INSERT INTO public.updates VALUES (2, 1, '{"number": 1, "at": "2026-12-31T09:18:39.871324Z", "severity": "SEV2", "content": {"words": "", "impact": "Down (cart).", "known": "No cause found yet.", "next": "This needs a person. The investigation goes on meanwhile."}, "author": null, "is_holding": true, "has_findings": true}');
INSERT INTO public.waves VALUES (1, 1, '2026-12-31 09:18:38.630071', false, '{"as_of": "2026-12-31T09:18:38.630071Z", "suspects": [], "confidence": 0.0, "hypothesis": null, "other_view": null, "engine_confidence": null, "impact": null, "impact_on": null, "failing_share": null, "latency_multiple": null, "affected": [], "dependents": [], "findings": [], "gaps": [], "chart": null, "reasoning": null, "skills": [], "evidence": []}', NULL, '{"severity": "SEV2", "confidence": 0.0, "suspects": [], "hypothesis": "No cause found yet.", "evidence": [], "blast_radius": "No service shows symptoms in the data that was read.", "decision": "ESCALATE", "actions": [], "status_update": "SEV2 search: Down. No cause found yet.", "escalation": {"needed": true, "page": true, "reason": "A person is needed: no cause has been found yet.", "handoff": "No cause found yet.", "to_try": [], "not_to_do": []}}', '{"added": [], "strengthened": [], "discounted": [], "suspect_changed": false}', NULL, '{"lines": {}, "charts": {}}');
INSERT INTO public.waves VALUES (2, 1, '2026-12-31 09:18:39.708447', false, '{"as_of": "2026-12-31T09:18:39.708447Z", "suspects": [], "confidence": 0.0, "hypothesis": null, "other_view": null, "engine_confidence": null, "impact": null, "impact_on": null, "failing_share": null, "latency_multiple": null, "affected": [], "dependents": [], "findings": [], "gaps": [], "chart": null, "reasoning": null, "skills": [], "evidence": []}', NULL, '{"severity": "SEV2", "confidence": 0.0, "suspects": [], "hypothesis": "No cause found yet.", "evidence": [], "blast_radius": "No service shows symptoms in the data that was read.", "decision": "ESCALATE", "actions": [], "status_update": "SEV2 cart: Down. No cause found yet.", "escalation": {"needed": true, "page": true, "reason": "A person is needed: no cause has been found yet.", "handoff": "No cause found yet.", "to_try": [], "not_to_do": []}}', '{"added": [], "strengthened": [], "discounted": [], "suspect_changed": false}', NULL, '{"lines": {}, "charts": {}}');
INSERT INTO public.waves_staged VALUES (1, 1, 1);
INSERT INTO public.waves_staged VALUES (2, 1, 1);
INSERT INTO public.workers VALUES (1, 'worker-c63bd40c', NULL);
SELECT pg_catalog.setval('public.alerts_id_seq', 2, true);
SELECT pg_catalog.setval('public.attempts_id_seq', 1, true);
SELECT pg_catalog.setval('public.explorations_id_seq', 1, false);
SELECT pg_catalog.setval('public.guides_id_seq', 1, false);
SELECT pg_catalog.setval('public.heads_ups_id_seq', 1, false);
SELECT pg_catalog.setval('public.incident_events_id_seq', 1, true);
SELECT pg_catalog.setval('public.incidents_id_seq', 2, true);
SELECT pg_catalog.setval('public.labels_id_seq', 1, false);
SELECT pg_catalog.setval('public.map_details_id_seq', 1, false);
SELECT pg_catalog.setval('public.memories_id_seq', 1, false);
SELECT pg_catalog.setval('public.memory_versions_id_seq', 1, false);
SELECT pg_catalog.setval('public.model_calls_id_seq', 1, false);
SELECT pg_catalog.setval('public.notifications_id_seq', 2, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 16, true);
SELECT pg_catalog.setval('public.questions_id_seq', 1, false);
SELECT pg_catalog.setval('public.rollouts_id_seq', 1, false);
SELECT pg_catalog.setval('public.setups_id_seq', 1, true);
SELECT pg_catalog.setval('public.tallies_id_seq', 1, true);
SELECT pg_catalog.setval('public.verdicts_id_seq', 1, false);
SELECT pg_catalog.setval('public.waiting_alerts_id_seq', 1, false);
SELECT pg_catalog.setval('public.workers_number_seq', 1, true);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_pkey PRIMARY KEY (version_id);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_version_name_key UNIQUE (version_name);
ALTER TABLE ONLY dbos.dbos_migrations
    ADD CONSTRAINT dbos_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY dbos.durable_object_state
    ADD CONSTRAINT durable_object_state_pkey PRIMARY KEY (application_name, object_name, object_id, key);
ALTER TABLE ONLY dbos.event_dispatch_kv
    ADD CONSTRAINT event_dispatch_kv_pkey PRIMARY KEY (service_name, workflow_fn_name, key);
ALTER TABLE ONLY dbos.external_objects
    ADD CONSTRAINT external_objects_pkey PRIMARY KEY (store_id, object_key);
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_pkey PRIMARY KEY (message_uuid);
ALTER TABLE ONLY dbos.operation_outputs
    ADD CONSTRAINT operation_outputs_pkey PRIMARY KEY (workflow_uuid, function_id);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_name_key UNIQUE (name);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (queue_id);
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (workflow_uuid, key, "offset");
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_pkey PRIMARY KEY (workflow_uuid, function_id, key);
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_pkey PRIMARY KEY (workflow_uuid, key);
ALTER TABLE ONLY dbos.workflow_input
    ADD CONSTRAINT workflow_input_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_output
    ADD CONSTRAINT workflow_output_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_pkey PRIMARY KEY (schedule_id);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_schedule_name_key UNIQUE (schedule_name);
ALTER TABLE ONLY dbos.workflow_status
    ADD CONSTRAINT workflow_status_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.alert_endings
    ADD CONSTRAINT pk_alert_endings PRIMARY KEY (identity, started_at);
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT pk_alerts PRIMARY KEY (id);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT pk_attempts PRIMARY KEY (id);
ALTER TABLE ONLY public.audit
    ADD CONSTRAINT pk_audit PRIMARY KEY (number);
ALTER TABLE ONLY public.audit_head
    ADD CONSTRAINT pk_audit_head PRIMARY KEY (id);
ALTER TABLE ONLY public.briefs
    ADD CONSTRAINT pk_briefs PRIMARY KEY (incident_id);
ALTER TABLE ONLY public.catch_ups
    ADD CONSTRAINT pk_catch_ups PRIMARY KEY (incident_id, person);
ALTER TABLE ONLY public.changes
    ADD CONSTRAINT pk_changes PRIMARY KEY (digest);
ALTER TABLE ONLY public.chat
    ADD CONSTRAINT pk_chat PRIMARY KEY (incident_id, ts);
ALTER TABLE ONLY public.escalations
    ADD CONSTRAINT pk_escalations PRIMARY KEY (incident_id, key);
ALTER TABLE ONLY public.evaluations
    ADD CONSTRAINT pk_evaluations PRIMARY KEY (incident_id, night);
ALTER TABLE ONLY public.evidence
    ADD CONSTRAINT pk_evidence PRIMARY KEY (incident_id, id);
ALTER TABLE ONLY public.explorations
    ADD CONSTRAINT pk_explorations PRIMARY KEY (id);
ALTER TABLE ONLY public.fixes
    ADD CONSTRAINT pk_fixes PRIMARY KEY (incident_id, key);
ALTER TABLE ONLY public.graphs
    ADD CONSTRAINT pk_graphs PRIMARY KEY (incident_id, key);
ALTER TABLE ONLY public.guides
    ADD CONSTRAINT pk_guides PRIMARY KEY (id);
ALTER TABLE ONLY public.heads_ups
    ADD CONSTRAINT pk_heads_ups PRIMARY KEY (id);
ALTER TABLE ONLY public.incident_events
    ADD CONSTRAINT pk_incident_events PRIMARY KEY (id);
ALTER TABLE ONLY public.incidents
    ADD CONSTRAINT pk_incidents PRIMARY KEY (id);
ALTER TABLE ONLY public.labels
    ADD CONSTRAINT pk_labels PRIMARY KEY (id);
ALTER TABLE ONLY public.latest_words
    ADD CONSTRAINT pk_latest_words PRIMARY KEY (identity, topic);
ALTER TABLE ONLY public.map_details
    ADD CONSTRAINT pk_map_details PRIMARY KEY (id);
ALTER TABLE ONLY public.map_facts
    ADD CONSTRAINT pk_map_facts PRIMARY KEY (digest);
ALTER TABLE ONLY public.memories
    ADD CONSTRAINT pk_memories PRIMARY KEY (id);
ALTER TABLE ONLY public.memory_terms
    ADD CONSTRAINT pk_memory_terms PRIMARY KEY (term, version_id);
ALTER TABLE ONLY public.memory_versions
    ADD CONSTRAINT pk_memory_versions PRIMARY KEY (id);
ALTER TABLE ONLY public.model_calls
    ADD CONSTRAINT pk_model_calls PRIMARY KEY (id);
ALTER TABLE ONLY public.nights
    ADD CONSTRAINT pk_nights PRIMARY KEY (job);
ALTER TABLE ONLY public.notifications
    ADD CONSTRAINT pk_notifications PRIMARY KEY (id);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT pk_outbox PRIMARY KEY (id);
ALTER TABLE ONLY public.pauses
    ADD CONSTRAINT pk_pauses PRIMARY KEY (key);
ALTER TABLE ONLY public.promises
    ADD CONSTRAINT pk_promises PRIMARY KEY (incident_id);
ALTER TABLE ONLY public.questions
    ADD CONSTRAINT pk_questions PRIMARY KEY (id);
ALTER TABLE ONLY public.reports
    ADD CONSTRAINT pk_reports PRIMARY KEY (key);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT pk_reviews PRIMARY KEY (incident_id);
ALTER TABLE ONLY public.rollouts
    ADD CONSTRAINT pk_rollouts PRIMARY KEY (id);
ALTER TABLE ONLY public.setups
    ADD CONSTRAINT pk_setups PRIMARY KEY (id);
ALTER TABLE ONLY public.showings
    ADD CONSTRAINT pk_showings PRIMARY KEY (incident_id);
ALTER TABLE ONLY public.skill_uses
    ADD CONSTRAINT pk_skill_uses PRIMARY KEY (incident_id, skill);
ALTER TABLE ONLY public.slack_requests
    ADD CONSTRAINT pk_slack_requests PRIMARY KEY (digest);
ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT pk_tallies PRIMARY KEY (id);
ALTER TABLE ONLY public.tickets
    ADD CONSTRAINT pk_tickets PRIMARY KEY (key);
ALTER TABLE ONLY public.trajectories
    ADD CONSTRAINT pk_trajectories PRIMARY KEY (incident_id);
ALTER TABLE ONLY public.updates
    ADD CONSTRAINT pk_updates PRIMARY KEY (incident_id, number);
ALTER TABLE ONLY public.verdicts
    ADD CONSTRAINT pk_verdicts PRIMARY KEY (id);
ALTER TABLE ONLY public.votes
    ADD CONSTRAINT pk_votes PRIMARY KEY (heads_up_id, person);
ALTER TABLE ONLY public.waiting_alerts
    ADD CONSTRAINT pk_waiting_alerts PRIMARY KEY (id);
ALTER TABLE ONLY public.waves
    ADD CONSTRAINT pk_waves PRIMARY KEY (incident_id, number);
ALTER TABLE ONLY public.waves_staged
    ADD CONSTRAINT pk_waves_staged PRIMARY KEY (incident_id);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT pk_workers PRIMARY KEY (number);
ALTER TABLE ONLY public.heads_ups
    ADD CONSTRAINT uq_heads_ups_incident_id UNIQUE (incident_id, key);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT uq_outbox_incident_id UNIQUE (incident_id, key);
ALTER TABLE ONLY public.questions
    ADD CONSTRAINT uq_questions_channel_id UNIQUE (channel_id, thread_ts, ts);
CREATE INDEX idx_application_versions_owner_timestamp ON dbos.application_versions USING btree (application_name, version_timestamp DESC);
CREATE INDEX idx_application_versions_timestamp ON dbos.application_versions USING btree (version_timestamp DESC);
CREATE INDEX idx_external_objects_store_created_at ON dbos.external_objects USING btree (store_id, created_at);
CREATE INDEX idx_operation_outputs_completed_at_function_name_v2 ON dbos.operation_outputs USING btree (completed_at_epoch_ms, function_name) INCLUDE (application_name);
CREATE INDEX idx_operation_outputs_retention ON dbos.operation_outputs USING btree (retention_timestamp);
CREATE INDEX idx_workflow_input_retention ON dbos.workflow_input USING btree (retention_timestamp);
CREATE INDEX idx_workflow_output_retention ON dbos.workflow_output USING btree (retention_timestamp);
CREATE INDEX idx_workflow_status_archive_pending ON dbos.workflow_status USING btree (application_name, completed_at, workflow_uuid) WHERE (archive_pending IS TRUE);
CREATE INDEX idx_workflow_status_attributes ON dbos.workflow_status USING gin (attributes) WHERE (attributes IS NOT NULL);
CREATE INDEX idx_workflow_status_completed_at ON dbos.workflow_status USING btree (completed_at) WHERE (completed_at IS NOT NULL);
CREATE INDEX idx_workflow_status_deadline_v2 ON dbos.workflow_status USING btree (workflow_deadline_epoch_ms) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text, 'DELAYED'::text, 'SUSPENDED'::text])) AND (workflow_deadline_epoch_ms IS NOT NULL));
CREATE INDEX idx_workflow_status_delayed ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'DELAYED'::text);
CREATE INDEX idx_workflow_status_failed ON dbos.workflow_status USING btree (status, created_at) WHERE (status = ANY (ARRAY['ERROR'::text, 'CANCELLED'::text, 'MAX_RECOVERY_ATTEMPTS_EXCEEDED'::text]));
CREATE INDEX idx_workflow_status_forked_from ON dbos.workflow_status USING btree (forked_from) WHERE (forked_from IS NOT NULL);
CREATE INDEX idx_workflow_status_in_flight_v2 ON dbos.workflow_status USING btree (queue_name, status, priority, created_at) INCLUDE (application_name) WHERE (status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text]));
CREATE INDEX idx_workflow_status_object ON dbos.workflow_status USING btree (object_name, created_at) INCLUDE (application_name) WHERE (object_name IS NOT NULL);
CREATE INDEX idx_workflow_status_object_id ON dbos.workflow_status USING btree (object_id, created_at) INCLUDE (application_name) WHERE (object_id IS NOT NULL);
CREATE INDEX idx_workflow_status_parent_workflow_id ON dbos.workflow_status USING btree (parent_workflow_id) WHERE (parent_workflow_id IS NOT NULL);
CREATE INDEX idx_workflow_status_partition_dequeue_v3 ON dbos.workflow_status USING btree (queue_name, status, queue_partition_key, priority, created_at, workflow_uuid) INCLUDE (application_name) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text])) AND (queue_partition_key IS NOT NULL));
CREATE INDEX idx_workflow_status_pending ON dbos.workflow_status USING btree (created_at) WHERE (status = 'PENDING'::text);
CREATE INDEX idx_workflow_status_rate_limited ON dbos.workflow_status USING btree (queue_name, started_at_epoch_ms) WHERE (rate_limited = true);
CREATE INDEX idx_workflow_status_schedule_name ON dbos.workflow_status USING btree (schedule_name) WHERE (schedule_name IS NOT NULL);
CREATE INDEX idx_workflow_status_started_at ON dbos.workflow_status USING btree (started_at_epoch_ms) WHERE (started_at_epoch_ms IS NOT NULL);
CREATE INDEX idx_workflow_status_suspended ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'SUSPENDED'::text);
CREATE INDEX idx_workflow_topic ON dbos.notifications USING btree (destination_uuid, topic);
CREATE UNIQUE INDEX uq_application_versions_owner_version ON dbos.application_versions USING btree (application_name, version_name) WHERE (application_name IS NOT NULL);
CREATE UNIQUE INDEX uq_application_versions_unclaimed_version ON dbos.application_versions USING btree (version_name) WHERE (application_name IS NULL);
CREATE UNIQUE INDEX uq_workflow_status_dedup_id ON dbos.workflow_status USING btree (queue_name, deduplication_id) WHERE (deduplication_id IS NOT NULL);
CREATE INDEX workflow_status_created_at_index ON dbos.workflow_status USING btree (created_at);
CREATE INDEX ix_alerts_awaiting ON public.alerts USING btree (id) WHERE ((cleared_at IS NULL) AND (awaiting_since IS NOT NULL));
CREATE INDEX ix_alerts_firing ON public.alerts USING btree (incident_id, subject, severity, started_at, cleared_at) WHERE (cleared_at IS NULL);
CREATE UNIQUE INDEX ix_alerts_firing_once ON public.alerts USING btree (identity) WHERE (cleared_at IS NULL);
CREATE INDEX ix_alerts_identity ON public.alerts USING btree (identity);
CREATE INDEX ix_alerts_incident_id ON public.alerts USING btree (incident_id);
CREATE INDEX ix_alerts_owed ON public.alerts USING btree (incident_id) WHERE (call_due_at IS NOT NULL);
CREATE INDEX ix_alerts_subject ON public.alerts USING btree (incident_id, subject);
CREATE INDEX ix_attempts_due ON public.attempts USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX ix_attempts_incident_id ON public.attempts USING btree (incident_id);
CREATE UNIQUE INDEX ix_attempts_one_actor ON public.attempts USING btree (target) WHERE holds_target;
CREATE INDEX ix_attempts_started_at ON public.attempts USING btree (started_at);
CREATE INDEX ix_attempts_state ON public.attempts USING btree (state);
CREATE INDEX ix_briefs_watch_due ON public.briefs USING btree (watch_due_at) WHERE (watch_due_at IS NOT NULL);
CREATE INDEX ix_changes_at ON public.changes USING btree (at);
CREATE INDEX ix_chat_unanswered ON public.chat USING btree (is_for_us) WHERE (answer IS NULL);
CREATE INDEX ix_fixes_due ON public.fixes USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX ix_heads_ups_due ON public.heads_ups USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX ix_incident_events_incident_id ON public.incident_events USING btree (incident_id);
CREATE INDEX ix_incidents_alert_name ON public.incidents USING btree (alert_name, service);
CREATE INDEX ix_incidents_channel_id ON public.incidents USING btree (channel_id);
CREATE INDEX ix_incidents_merged_into ON public.incidents USING btree (merged_into);
CREATE INDEX ix_incidents_muted ON public.incidents USING btree (muted_until) WHERE (muted_until IS NOT NULL);
CREATE INDEX ix_incidents_needs_showing ON public.incidents USING btree (needs_showing);
CREATE INDEX ix_incidents_opened_at ON public.incidents USING btree (opened_at);
CREATE INDEX ix_incidents_reasoning_due ON public.incidents USING btree (reasoning_due_at) WHERE (reasoning_due_at IS NOT NULL);
CREATE INDEX ix_incidents_service ON public.incidents USING btree (service, resolved_at);
CREATE INDEX ix_incidents_status ON public.incidents USING btree (status);
CREATE INDEX ix_incidents_wave_due ON public.incidents USING btree (wave_due_at) WHERE (wave_due_at IS NOT NULL);
CREATE INDEX ix_labels_at ON public.labels USING btree (at);
CREATE INDEX ix_labels_incident_id ON public.labels USING btree (incident_id);
CREATE INDEX ix_latest_words_received_at ON public.latest_words USING btree (received_at);
CREATE INDEX ix_map_details_folded ON public.map_details USING btree (folded);
CREATE INDEX ix_map_details_service ON public.map_details USING btree (service);
CREATE INDEX ix_map_facts_object ON public.map_facts USING btree (kind, object);
CREATE INDEX ix_map_facts_subject ON public.map_facts USING btree (kind, subject);
CREATE INDEX ix_memories_incident_id ON public.memories USING btree (incident_id);
CREATE INDEX ix_memories_key ON public.memories USING btree (key);
CREATE INDEX ix_memory_terms_version_id ON public.memory_terms USING btree (version_id);
CREATE INDEX ix_memory_versions_key ON public.memory_versions USING btree (key);
CREATE INDEX ix_memory_versions_memory_id ON public.memory_versions USING btree (memory_id);
CREATE INDEX ix_model_calls_at ON public.model_calls USING btree (at);
CREATE INDEX ix_model_calls_incident_id ON public.model_calls USING btree (incident_id);
CREATE INDEX ix_notifications_incident_id ON public.notifications USING btree (incident_id);
CREATE INDEX ix_notifications_reference ON public.notifications USING btree (reference);
CREATE UNIQUE INDEX ix_outbox_of_no_incident ON public.outbox USING btree (key) WHERE (incident_id IS NULL);
CREATE INDEX ix_outbox_state ON public.outbox USING btree (state, lane, id);
CREATE INDEX ix_questions_unanswered ON public.questions USING btree (id) WHERE (answer IS NULL);
CREATE INDEX ix_reports_at ON public.reports USING btree (at);
CREATE INDEX ix_reviews_freeze_due ON public.reviews USING btree (freeze_due_at) WHERE (freeze_due_at IS NOT NULL);
CREATE INDEX ix_reviews_review_due ON public.reviews USING btree (review_due_at) WHERE (review_due_at IS NOT NULL);
CREATE INDEX ix_rollouts_due ON public.rollouts USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX ix_rollouts_service ON public.rollouts USING btree (service);
CREATE INDEX ix_showings_due_at ON public.showings USING btree (due_at);
CREATE INDEX ix_slack_requests_at ON public.slack_requests USING btree (at);
CREATE INDEX ix_tallies_key ON public.tallies USING btree (key, at);
CREATE INDEX ix_verdicts_heads_up_id ON public.verdicts USING btree (heads_up_id);
CREATE INDEX ix_waiting_alerts_identity ON public.waiting_alerts USING btree (identity);
CREATE INDEX ix_waiting_alerts_plain_identity ON public.waiting_alerts USING btree (plain_identity);
CREATE INDEX ix_waiting_alerts_severity ON public.waiting_alerts USING btree (severity, id);
CREATE INDEX ix_waves_with_raw ON public.waves USING btree (as_of) WHERE (raw IS NOT NULL);
CREATE TRIGGER dbos_notifications_trigger AFTER INSERT ON dbos.notifications FOR EACH ROW EXECUTE FUNCTION dbos.notifications_function();
CREATE TRIGGER audit_head_no_delete BEFORE DELETE ON public.audit_head FOR EACH ROW EXECUTE FUNCTION public.audit_refuse();
CREATE TRIGGER audit_head_no_truncate BEFORE TRUNCATE ON public.audit_head FOR EACH STATEMENT EXECUTE FUNCTION public.audit_refuse();
CREATE TRIGGER audit_head_only_forward BEFORE UPDATE ON public.audit_head FOR EACH ROW WHEN ((new.number <= old.number)) EXECUTE FUNCTION public.audit_refuse();
CREATE TRIGGER audit_no_delete BEFORE DELETE ON public.audit FOR EACH ROW EXECUTE FUNCTION public.audit_refuse();
CREATE TRIGGER audit_no_truncate BEFORE TRUNCATE ON public.audit FOR EACH STATEMENT EXECUTE FUNCTION public.audit_refuse();
CREATE TRIGGER audit_no_update BEFORE UPDATE ON public.audit FOR EACH ROW EXECUTE FUNCTION public.audit_refuse();
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_destination_uuid_fkey FOREIGN KEY (destination_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT fk_alerts_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT fk_attempts_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.briefs
    ADD CONSTRAINT fk_briefs_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.catch_ups
    ADD CONSTRAINT fk_catch_ups_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.chat
    ADD CONSTRAINT fk_chat_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.escalations
    ADD CONSTRAINT fk_escalations_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.evaluations
    ADD CONSTRAINT fk_evaluations_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.evidence
    ADD CONSTRAINT fk_evidence_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.fixes
    ADD CONSTRAINT fk_fixes_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.graphs
    ADD CONSTRAINT fk_graphs_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.heads_ups
    ADD CONSTRAINT fk_heads_ups_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.incident_events
    ADD CONSTRAINT fk_incident_events_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.labels
    ADD CONSTRAINT fk_labels_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.memories
    ADD CONSTRAINT fk_memories_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.memory_terms
    ADD CONSTRAINT fk_memory_terms_version_id FOREIGN KEY (version_id) REFERENCES public.memory_versions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.memory_versions
    ADD CONSTRAINT fk_memory_versions_memory_id FOREIGN KEY (memory_id) REFERENCES public.memories(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.notifications
    ADD CONSTRAINT fk_notifications_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT fk_outbox_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.promises
    ADD CONSTRAINT fk_promises_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT fk_reviews_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.showings
    ADD CONSTRAINT fk_showings_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.skill_uses
    ADD CONSTRAINT fk_skill_uses_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.trajectories
    ADD CONSTRAINT fk_trajectories_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.updates
    ADD CONSTRAINT fk_updates_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.verdicts
    ADD CONSTRAINT fk_verdicts_heads_up_id FOREIGN KEY (heads_up_id) REFERENCES public.heads_ups(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.votes
    ADD CONSTRAINT fk_votes_heads_up_id FOREIGN KEY (heads_up_id) REFERENCES public.heads_ups(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.waves
    ADD CONSTRAINT fk_waves_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.waves_staged
    ADD CONSTRAINT fk_waves_staged_incident_id FOREIGN KEY (incident_id) REFERENCES public.incidents(id) ON DELETE CASCADE;
