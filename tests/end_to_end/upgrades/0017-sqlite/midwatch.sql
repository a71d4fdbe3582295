BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0017');
CREATE TABLE alert_endings (
	identity TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	doubts INTEGER NOT NULL, 
	doubted_at DATETIME, 
	CONSTRAINT pk_alert_endings PRIMARY KEY (identity, started_at)
);
CREATE TABLE alerts (
	id INTEGER NOT NULL, 
	incident_id INTEGER, 
	identity TEXT NOT NULL, 
	sender TEXT NOT NULL, 
	lasts TEXT NOT NULL, 
	footprint TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	node_role TEXT, 
	started_at DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	last_seen_at DATETIME NOT NULL, 
	listed_by_sender BOOLEAN NOT NULL, 
	cleared_at DATETIME, 
	cleared_by TEXT, 
	awaiting_since DATETIME, 
	record JSON NOT NULL, severity TEXT DEFAULT 'SEV3' NOT NULL, ended_at DATETIME, recurrence TEXT, call_due_at DATETIME, call_outcome TEXT, notification_id INTEGER, 
	CONSTRAINT pk_alerts PRIMARY KEY (id), 
	CONSTRAINT fk_alerts_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "alerts" VALUES(1,1,'33ca275ce73570a82f62e6a45a219422','generic','while repeated','{"subject":"search","scope":{"environment":null,"cluster":null,"namespace":null},"technology":null,"part_of":null,"nodes":[],"node_role":null}','search',NULL,'2026-12-31 09:18:30.887045','2026-12-31 09:18:30.889206','2026-12-31 09:18:30.889206',0,NULL,NULL,NULL,'{"sender": "generic", "fingerprint": "cd2e7775cc9b11a0cb8199f4d0d2a1ee", "name": "Down", "started_at": "2026-12-31T09:18:30.887045Z", "start_is_known": false, "firing": true, "ended_at": null, "severity": "SEV2", "service": "search", "subject_kind": "service", "technology": null, "part_of": null, "node": null, "scope": {"environment": null, "cluster": null, "namespace": null}, "former_scope": null, "plain_fingerprint": "cd2e7775cc9b11a0cb8199f4d0d2a1ee", "summary": "", "labels": {"service": "search", "severity": "sev2"}, "annotations": {}, "metric": null, "url": null, "lasts": "while repeated", "changed_at": null, "amends": null, "pager": null, "actor": null, "relay_key": null, "key_names_the_stage": false, "lists_labels": false, "aliases": [], "owner": null}','SEV2',NULL,NULL,NULL,'told',1);
INSERT INTO "alerts" VALUES(2,2,'77c2fd7695736d591b0e2a2d1cf743c9','generic','while repeated','{"subject":"cart","scope":{"environment":null,"cluster":null,"namespace":null},"technology":null,"part_of":null,"nodes":[],"node_role":null}','cart',NULL,'2026-12-31 09:18:32.103395','2026-12-31 09:18:32.107438','2026-12-31 09:18:32.107438',0,NULL,NULL,NULL,'{"sender": "generic", "fingerprint": "4b409e268d132d15d69127423587f000", "name": "Down", "started_at": "2026-12-31T09:18:32.103395Z", "start_is_known": false, "firing": true, "ended_at": null, "severity": "SEV2", "service": "cart", "subject_kind": "service", "technology": null, "part_of": null, "node": null, "scope": {"environment": null, "cluster": null, "namespace": null}, "former_scope": null, "plain_fingerprint": "4b409e268d132d15d69127423587f000", "summary": "", "labels": {"service": "cart", "severity": "sev2"}, "annotations": {}, "metric": null, "url": null, "lasts": "while repeated", "changed_at": null, "amends": null, "pager": null, "actor": null, "relay_key": null, "key_names_the_stage": false, "lists_labels": false, "aliases": [], "owner": null}','SEV2',NULL,NULL,NULL,'told',2);
CREATE TABLE attempts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	incident_id INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	target TEXT, 
	holds_target BOOLEAN NOT NULL, 
	suspends BOOLEAN NOT NULL, 
	started_at DATETIME, 
	failed_at DATETIME, 
	due_at DATETIME, 
	record JSON NOT NULL, 
	CONSTRAINT fk_attempts_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "attempts" VALUES(1,2,'waiting','webhook:production/cart',0,0,NULL,NULL,'2122-10-29 09:18:32.397902','{"incident_id": 2, "request": {"tool": "clear_cache", "args": {"service": "cart"}, "reason": "It may help", "by": {"kind": "agent", "name": "api"}}, "asked_at": "2026-12-31T09:18:32.219204Z", "state": "waiting", "note": "", "refusal": null, "plan": {"tool": "clear_cache", "args": {"service": "cart"}, "service": "cart", "scope": {"environment": null, "cluster": null, "namespace": null}, "target": "webhook:production/cart", "summary": "Clear the cache of cart", "button": "Clear the cache", "steps": [{"name": "call", "summary": "Clear the cache of cart", "data": {"url": "1987ccf0b6023b926b1c6719575893d5"}, "suspends": null}], "diff": ["Would change 1 thing"], "blast_radius": "cart, through the clear_cache webhook", "undo": null, "reversible": true, "warnings": [], "mends": true}, "scope": {"environment": null, "cluster": null, "namespace": null}, "changes": [], "grounds": [], "risk": {"score": 0, "reasons": [], "is_high": false}, "automatic": false, "expires_at": "2122-10-29T09:18:32.397902Z", "decided_by": null, "decided_at": null, "rejection": "", "started_at": null, "work": "apply", "todo": [], "applied": [], "sent": null, "halted": false, "afterwards": "done", "changed_at": null, "verifying_since": null, "health": null, "failed_at": null, "reminders": 0, "reminded_at": null, "due_at": "2122-10-29T09:18:32.397902Z", "history": [{"at": "2026-12-31T09:18:32.397902Z", "by": {"kind": "agent", "name": "api"}, "name": "proposed", "text": ""}], "link": null}');
CREATE TABLE audit (
	number INTEGER NOT NULL, 
	at TEXT NOT NULL, 
	principal_kind TEXT NOT NULL, 
	principal TEXT NOT NULL, 
	event TEXT NOT NULL, 
	details TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	CONSTRAINT pk_audit PRIMARY KEY (number)
);
INSERT INTO "audit" VALUES(1,'2026-12-31T09:18:32.397902+00:00','agent','api','proposed','{"args": {"service": "cart"}, "attempt": "1-a7cdeaf375c6b1e962d91be3b42cd1b6", "incident": 2, "plan": {"args": {"service": "cart"}, "blast_radius": "cart, through the clear_cache webhook", "button": "Clear the cache", "diff": ["Would change 1 thing"], "mends": true, "reversible": true, "scope": {"cluster": null, "environment": null, "namespace": null}, "service": "cart", "summary": "Clear the cache of cart", "target": "webhook:production/cart", "tool": "clear_cache", "undo": null, "warnings": []}, "reason": "It may help", "salt": "55de14f08fa4d5fca859b34d1a5b0076", "text": "", "tool": "clear_cache"}','89e764e1b7ee608b51eb37dac4c1472ae2343178eb4684044b6ff9ebc680695b');
CREATE TABLE audit_head (
	id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	hash TEXT NOT NULL, 
	CONSTRAINT pk_audit_head PRIMARY KEY (id)
);
INSERT INTO "audit_head" VALUES(1,1,'89e764e1b7ee608b51eb37dac4c1472ae2343178eb4684044b6ff9ebc680695b');
CREATE TABLE briefs (
	incident_id INTEGER NOT NULL, 
	told JSON NOT NULL, 
	sightings JSON NOT NULL, 
	watch_due_at DATETIME, 
	CONSTRAINT pk_briefs PRIMARY KEY (incident_id), 
	CONSTRAINT fk_briefs_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "briefs" VALUES(1,'{"since": "2026-12-31T09:18:31.019420Z", "has_findings": true, "severity": "SEV2", "severity_set_at": null, "belief": null, "causes": 0, "rises": 0, "reopened_at": null, "relapsed_at": null, "calm": {"since": "2026-12-31T09:18:32.045044Z", "declared_at": "2026-12-31T09:18:32.045044Z"}, "places": []}','[]','2026-12-31 09:19:32.089748');
INSERT INTO "briefs" VALUES(2,'{"since": "2026-12-31T09:18:32.262088Z", "has_findings": true, "severity": "SEV2", "severity_set_at": null, "belief": null, "causes": 0, "rises": 0, "reopened_at": null, "relapsed_at": null, "calm": null, "places": []}','[]',NULL);
CREATE TABLE catch_ups (
	incident_id INTEGER NOT NULL, 
	person TEXT NOT NULL, 
	added_by TEXT, 
	CONSTRAINT pk_catch_ups PRIMARY KEY (incident_id, person), 
	CONSTRAINT fk_catch_ups_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE changes (
	digest TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT pk_changes PRIMARY KEY (digest)
);
CREATE TABLE chat (
	incident_id INTEGER NOT NULL, 
	ts TEXT NOT NULL, 
	channel_id TEXT NOT NULL, 
	thread_ts TEXT, 
	author TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	text TEXT NOT NULL, 
	is_for_us BOOLEAN NOT NULL, 
	is_steer BOOLEAN DEFAULT 0 NOT NULL, 
	may_steer BOOLEAN DEFAULT 1 NOT NULL, 
	rules_out JSON NOT NULL, 
	rules_in JSON NOT NULL, 
	answer JSON, looks_at JSON DEFAULT '[]' NOT NULL, 
	CONSTRAINT pk_chat PRIMARY KEY (incident_id, ts), 
	CONSTRAINT fk_chat_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE escalations (
	incident_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	severity TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	failed_action BOOLEAN NOT NULL, is_answered BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_escalations PRIMARY KEY (incident_id, "key"), 
	CONSTRAINT fk_escalations_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "escalations" VALUES(1,'SEV2 since 1798708711','2026-12-31 09:18:30.947161','SEV2','A person is needed: no cause has been found yet.',0,1);
INSERT INTO "escalations" VALUES(1,'alert 1 since 1798708711','2026-12-31 09:18:30.889206','SEV2','A person is needed: Down on search has fired.',0,1);
INSERT INTO "escalations" VALUES(2,'SEV2 since 1798708712','2026-12-31 09:18:32.156816','SEV2','A person is needed: no cause has been found yet.',0,1);
INSERT INTO "escalations" VALUES(2,'alert 2 since 1798708712','2026-12-31 09:18:32.107438','SEV2','A person is needed: Down on cart has fired.',0,1);
CREATE TABLE evaluations (
	incident_id INTEGER NOT NULL, 
	night DATE NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT pk_evaluations PRIMARY KEY (incident_id, night), 
	CONSTRAINT fk_evaluations_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE evidence (
	incident_id INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT pk_evidence PRIMARY KEY (incident_id, id), 
	CONSTRAINT fk_evidence_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE explorations (
	id INTEGER NOT NULL, 
	record JSON NOT NULL, 
	is_untold BOOLEAN NOT NULL, 
	CONSTRAINT pk_explorations PRIMARY KEY (id)
);
CREATE TABLE fixes (
	incident_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	due_at DATETIME, 
	record JSON NOT NULL, 
	CONSTRAINT pk_fixes PRIMARY KEY (incident_id, "key"), 
	CONSTRAINT fk_fixes_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE graphs (
	incident_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	png BLOB NOT NULL, 
	CONSTRAINT pk_graphs PRIMARY KEY (incident_id, "key"), 
	CONSTRAINT fk_graphs_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE guides (
	id INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	text TEXT NOT NULL, 
	CONSTRAINT pk_guides PRIMARY KEY (id)
);
CREATE TABLE heads_ups (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	incident_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	state TEXT NOT NULL, 
	draft JSON NOT NULL, 
	drafted_at DATETIME NOT NULL, 
	remarks INTEGER NOT NULL, 
	due_at DATETIME, 
	claimed_until DATETIME, 
	posted_at DATETIME, 
	grade JSON, 
	CONSTRAINT fk_heads_ups_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE, 
	CONSTRAINT uq_heads_ups_incident_id UNIQUE (incident_id, "key")
);
CREATE TABLE incident_events (
	id INTEGER NOT NULL, 
	incident_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	person TEXT, 
	detail TEXT, 
	name TEXT, 
	CONSTRAINT pk_incident_events PRIMARY KEY (id), 
	CONSTRAINT fk_incident_events_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "incident_events" VALUES(1,1,'resolved','2026-12-31 09:18:32.045044','U0LOCALYOU',NULL,NULL);
CREATE TABLE incidents (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	title TEXT NOT NULL, 
	alert_name TEXT NOT NULL, 
	service TEXT, 
	scope JSON NOT NULL, 
	severity TEXT NOT NULL, 
	status TEXT NOT NULL, 
	destination TEXT NOT NULL, 
	opened_at DATETIME NOT NULL, 
	cleared_at DATETIME, 
	resolved_at DATETIME, 
	resolved_by TEXT, 
	resolved_elsewhere JSON, 
	reopened_at DATETIME, 
	acknowledged JSON, 
	lead TEXT, 
	lead_since DATETIME, 
	channel_id TEXT, 
	thread_ts TEXT, 
	needs_showing BOOLEAN NOT NULL, 
	news INTEGER NOT NULL, 
	waves INTEGER NOT NULL, 
	last_wave_at DATETIME, 
	wave_due_at DATETIME, 
	quiet_waves INTEGER DEFAULT '0' NOT NULL, 
	reasoning_due_at DATETIME, 
	mitigated_at DATETIME, 
	mitigated_by TEXT, 
	muted_until DATETIME, 
	severity_set_by TEXT, 
	severity_set_at DATETIME, 
	merged_into INTEGER, 
	owner TEXT, 
	private BOOLEAN DEFAULT 0 NOT NULL, 
	severity_set_to TEXT, 
	declared_by TEXT, 
	description TEXT, 
	reopened_by TEXT, 
	split_from INTEGER, 
	shared_outside BOOLEAN DEFAULT 0 NOT NULL
, noise_of INTEGER, is_storm BOOLEAN DEFAULT 0 NOT NULL, relapsed_at DATETIME, held_until DATETIME, merged_because TEXT);
INSERT INTO "incidents" VALUES(1,'Down','Down','search','{"environment": null, "cluster": null, "namespace": null}','SEV2','resolved','channel','2026-12-31 09:18:30.889206',NULL,'2026-12-31 09:18:32.045044','U0LOCALYOU',NULL,NULL,NULL,NULL,NULL,'CD1EB52FDC1',NULL,0,0,1,'2026-12-31 09:18:31.858294','2026-12-31 09:19:01.858294',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "incidents" VALUES(2,'Down','Down','cart','{"environment": null, "cluster": null, "namespace": null}','SEV2','open','channel','2026-12-31 09:18:32.107438',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'C3B5989F3C0',NULL,1,0,1,'2026-12-31 09:18:32.231827','2026-12-31 09:19:02.231827',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,0,NULL,0,NULL,NULL,NULL);
CREATE TABLE labels (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	incident_id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	tier TEXT NOT NULL, 
	labeller TEXT NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT fk_labels_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE latest_words (
	identity TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	firing BOOLEAN NOT NULL, 
	received_at DATETIME NOT NULL, 
	record JSON, 
	CONSTRAINT pk_latest_words PRIMARY KEY (identity, topic)
);
CREATE TABLE map_details (
	id INTEGER NOT NULL, 
	service TEXT NOT NULL, 
	aspect TEXT NOT NULL, 
	value TEXT NOT NULL, 
	folded TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	since DATETIME NOT NULL, 
	until DATETIME, 
	CONSTRAINT pk_map_details PRIMARY KEY (id)
);
CREATE TABLE map_facts (
	digest TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	object TEXT, 
	origin TEXT NOT NULL, 
	first_seen_at DATETIME NOT NULL, 
	last_seen_at DATETIME NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT pk_map_facts PRIMARY KEY (digest)
);
CREATE TABLE memories (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	source TEXT NOT NULL, 
	status TEXT NOT NULL, 
	incident_id INTEGER, 
	checked_at DATETIME, 
	doubt TEXT, 
	CONSTRAINT fk_memories_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE memory_terms (
	term TEXT NOT NULL, 
	version_id INTEGER NOT NULL, 
	CONSTRAINT pk_memory_terms PRIMARY KEY (term, version_id), 
	CONSTRAINT fk_memory_terms_version_id FOREIGN KEY(version_id) REFERENCES memory_versions (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;
CREATE TABLE memory_versions (
	id INTEGER NOT NULL, 
	memory_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	since DATETIME NOT NULL, 
	until DATETIME, 
	record JSON NOT NULL, 
	CONSTRAINT pk_memory_versions PRIMARY KEY (id), 
	CONSTRAINT fk_memory_versions_memory_id FOREIGN KEY(memory_id) REFERENCES memories (id) ON DELETE CASCADE
);
CREATE TABLE model_calls (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	purpose TEXT NOT NULL, 
	model TEXT NOT NULL, 
	incident_id INTEGER, 
	live BOOLEAN NOT NULL, 
	cost_usd DOUBLE NOT NULL, 
	settled BOOLEAN NOT NULL, 
	input_tokens INTEGER, 
	output_tokens INTEGER, 
	CONSTRAINT pk_model_calls PRIMARY KEY (id)
);
CREATE TABLE nights (
	job TEXT NOT NULL, 
	night DATE NOT NULL, 
	CONSTRAINT pk_nights PRIMARY KEY (job)
);
INSERT INTO "nights" VALUES('explore','2026-12-31');
INSERT INTO "nights" VALUES('evaluate','2026-12-31');
INSERT INTO "nights" VALUES('weekly','2026-12-28');
CREATE TABLE notifications (
	id INTEGER NOT NULL, 
	incident_id INTEGER, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	reference TEXT NOT NULL, 
	severity TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	outbox_id INTEGER, rang_at DATETIME, 
	CONSTRAINT pk_notifications PRIMARY KEY (id), 
	CONSTRAINT fk_notifications_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "notifications" VALUES(1,1,'on call','','midwatch-2b24300599','SEV2','2026-12-31 09:18:31.902715',NULL,NULL);
INSERT INTO "notifications" VALUES(2,2,'on call','','midwatch-1879afee9b','SEV2','2026-12-31 09:18:32.262088',NULL,NULL);
CREATE TABLE outbox (
	id INTEGER NOT NULL, 
	incident_id INTEGER, 
	"key" TEXT NOT NULL, 
	lane TEXT NOT NULL, 
	nonce TEXT NOT NULL, 
	write JSON NOT NULL, 
	version INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	failures INTEGER NOT NULL, 
	not_before DATETIME NOT NULL, 
	in_doubt_since DATETIME, 
	result TEXT, 
	error TEXT, put_at DATETIME, question_id INTEGER, 
	CONSTRAINT pk_outbox PRIMARY KEY (id), 
	CONSTRAINT fk_outbox_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE, 
	CONSTRAINT uq_outbox_incident_id UNIQUE (incident_id, "key")
);
INSERT INTO "outbox" VALUES(1,1,'channel','new SEV2 channels','7b16072f885efb1dcd088858','{"kind": "channel", "names": ["inc-1-search-down", "inc-1-search-down-20261231", "inc-1-search-down-20261231-091830"], "private": false}',1,'done',0,'2026-12-31 09:18:30.980786',NULL,'CD1EB52FDC1',NULL,'2026-12-31 09:18:30.932214',NULL);
INSERT INTO "outbox" VALUES(2,1,'sharing of C0INCIDENTS','sharing of C0INCIDENTS','4276499a2a00ab2676952b54','{"kind": "sharing", "channel": "C0INCIDENTS", "asked_at": "2026-12-31T09:18:00Z"}',1,'done',0,'2026-12-31 09:18:31.052947',NULL,'not shared',NULL,'2026-12-31 09:18:31.024721',NULL);
INSERT INTO "outbox" VALUES(3,1,'announcement','98780b6ede7251c09753cd98','98780b6ede7251c09753cd98','{"kind": "message", "channel": "C0INCIDENTS", "thread_ts": null, "text": "Resolved: SEV2 search: Down. No cause found. <#CD1EB52FDC1>", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "Resolved: SEV2 search: Down. No cause found. <#CD1EB52FDC1>", "verbatim": true}}], "perishable": false, "only_shares": false}',3,'done',0,'2026-12-31 09:18:32.086082',NULL,'1798708711.062008',NULL,'2026-12-31 09:18:31.025320',NULL);
INSERT INTO "outbox" VALUES(4,1,'card','ad6be284ea7795be4883ba64','ad6be284ea7795be4883ba64','{"kind": "message", "channel": "CD1EB52FDC1", "thread_ts": null, "text": "Resolved: SEV2 search: Down. No cause found.", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*Resolved: SEV2 search: Down*\nResolved by <@U0LOCALYOU> at <!date^1798708712^{time}|09:18 UTC>.", "verbatim": true}}, {"type": "section", "text": {"type": "mrkdwn", "text": "*No cause found*\nI found no evidence that points to a cause.", "verbatim": true}}, {"type": "context", "elements": [{"type": "mrkdwn", "text": "Down on search: firing since <!date^1798708710^{time}|09:18 UTC>\nIncident 1\nChecked at <!date^1798708710^{time}|09:18 UTC>, without a model", "verbatim": true}]}, {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Reopen", "emoji": false}, "action_id": "reopen", "value": "1", "confirm": {"title": {"type": "plain_text", "text": "Reopen this incident?", "emoji": false}, "text": {"type": "plain_text", "text": "It then stays open until a person resolves it.", "emoji": false}, "confirm": {"type": "plain_text", "text": "Reopen", "emoji": false}, "deny": {"type": "plain_text", "text": "Cancel", "emoji": false}}}]}], "perishable": false, "only_shares": false}',3,'done',0,'2026-12-31 09:18:32.086565',NULL,'1798708711.067558',NULL,'2026-12-31 09:18:31.030573',NULL);
INSERT INTO "outbox" VALUES(5,1,'pin','b4a4d2a03f9979a2998686e8','b4a4d2a03f9979a2998686e8','{"kind": "pin", "channel": "CD1EB52FDC1", "ts": "1798708711.067558"}',1,'done',0,'2026-12-31 09:18:31.132371',NULL,NULL,NULL,'2026-12-31 09:18:31.110197',NULL);
INSERT INTO "outbox" VALUES(6,1,'topic of CD1EB52FDC1','8b3170a8d8b9fc810079945d','8b3170a8d8b9fc810079945d','{"kind": "topic", "channel": "CD1EB52FDC1", "topic": "search: Down. The pinned card has the latest."}',1,'done',0,'2026-12-31 09:18:31.133117',NULL,NULL,NULL,'2026-12-31 09:18:31.111034',NULL);
INSERT INTO "outbox" VALUES(7,1,'update 1','d65168d6f45b67ff2b4cb126','d65168d6f45b67ff2b4cb126','{"kind": "message", "channel": "CD1EB52FDC1", "thread_ts": null, "text": "SEV2 update: Down (search). No cause found yet.", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*SEV2 update*, <!date^1798708711^{time}|09:18 UTC>\n*Impact:* Down (search).\n*Known:* No cause found yet.\n*Next:* This needs a person. The investigation goes on meanwhile.", "verbatim": true}}, {"type": "context", "elements": [{"type": "mrkdwn", "text": "Resolved at <!date^1798708712^{time}|09:18 UTC>.", "verbatim": true}]}], "perishable": false, "only_shares": false}',2,'done',0,'2026-12-31 09:18:32.086928',NULL,'1798708711.983364',NULL,'2026-12-31 09:18:31.934476',NULL);
INSERT INTO "outbox" VALUES(8,2,'channel','new SEV2 channels','5f42b3d099cdf6e08cf64761','{"kind": "channel", "names": ["inc-2-cart-down", "inc-2-cart-down-20261231", "inc-2-cart-down-20261231-091832"], "private": false}',1,'done',0,'2026-12-31 09:18:32.220776',NULL,'C3B5989F3C0',NULL,'2026-12-31 09:18:32.150248',NULL);
INSERT INTO "outbox" VALUES(9,2,'sharing of C0INCIDENTS','sharing of C0INCIDENTS','39cec99d50160cc4e61793d7','{"kind": "sharing", "channel": "C0INCIDENTS", "asked_at": "2026-12-31T09:18:00Z"}',1,'done',0,'2026-12-31 09:18:32.385493',NULL,'not shared',NULL,'2026-12-31 09:18:32.270019',NULL);
INSERT INTO "outbox" VALUES(10,2,'announcement','4e168c5ba53e688b9d48d7db','4e168c5ba53e688b9d48d7db','{"kind": "message", "channel": "C0INCIDENTS", "thread_ts": null, "text": "SEV2 cart: Down. No cause found yet. Approval needed: Clear the cache of cart. <#C3B5989F3C0>", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "SEV2 cart: Down. No cause found yet. Approval needed: Clear the cache of cart. <#C3B5989F3C0>", "verbatim": true}}], "perishable": false, "only_shares": false}',2,'done',0,'2026-12-31 09:18:32.451709',NULL,'1798708712.389732',NULL,'2026-12-31 09:18:32.270723',NULL);
INSERT INTO "outbox" VALUES(11,2,'card','338bdfed1cef171e0140b2f7','338bdfed1cef171e0140b2f7','{"kind": "message", "channel": "C3B5989F3C0", "thread_ts": null, "text": "SEV2 cart: Down. No cause found yet. Approval needed: Clear the cache of cart.", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*SEV2 cart: Down*\nApproval needed: Clear the cache of cart.", "verbatim": true}}, {"type": "section", "text": {"type": "mrkdwn", "text": "*No cause found yet*\nI found no evidence that points to a cause.", "verbatim": true}}, {"type": "context", "elements": [{"type": "mrkdwn", "text": "Next update by <!date^1798710480^{time}|09:48 UTC>.\nDown on cart: firing since <!date^1798708712^{time}|09:18 UTC>\nIncident 2\nChecked at <!date^1798708712^{time}|09:18 UTC>, without a model", "verbatim": true}]}, {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Take the lead", "emoji": false}, "action_id": "lead", "value": "2"}, {"type": "button", "text": {"type": "plain_text", "text": "Resolve", "emoji": false}, "action_id": "resolve", "value": "2", "confirm": {"title": {"type": "plain_text", "text": "Resolve this incident?", "emoji": false}, "text": {"type": "plain_text", "text": "Alerts that are still firing won''t reopen it.", "emoji": false}, "confirm": {"type": "plain_text", "text": "Resolve", "emoji": false}, "deny": {"type": "plain_text", "text": "Cancel", "emoji": false}}}, {"type": "overflow", "action_id": "more", "options": [{"text": {"type": "plain_text", "text": "Mark as mitigated", "emoji": false}, "value": "2 mitigated"}, {"text": {"type": "plain_text", "text": "Send a status update\u2026", "emoji": false}, "value": "2 update"}, {"text": {"type": "plain_text", "text": "Change the severity\u2026", "emoji": false}, "value": "2 severity"}, {"text": {"type": "plain_text", "text": "Mute for an hour", "emoji": false}, "value": "2 mute"}, {"text": {"type": "plain_text", "text": "See what was held back", "emoji": false}, "value": "2 why"}]}]}], "perishable": false, "only_shares": false}',2,'done',0,'2026-12-31 09:18:32.452197',NULL,'1798708712.391481',NULL,'2026-12-31 09:18:32.289918',NULL);
INSERT INTO "outbox" VALUES(12,2,'update 1','f8ee7bf135f58e813429b0cb','f8ee7bf135f58e813429b0cb','{"kind": "message", "channel": "C3B5989F3C0", "thread_ts": null, "text": "SEV2 update: Down (cart). No cause found yet.", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*SEV2 update*, <!date^1798708712^{time}|09:18 UTC>\n*Impact:* Down (cart).\n*Known:* No cause found yet.\n*Next:* This needs a person. The investigation goes on meanwhile.", "verbatim": true}}, {"type": "context", "elements": [{"type": "mrkdwn", "text": "Next update by <!date^1798710480^{time}|09:48 UTC>.", "verbatim": true}]}], "perishable": false, "only_shares": false}',1,'done',0,'2026-12-31 09:18:32.452519',NULL,'1798708712.458066',NULL,'2026-12-31 09:18:32.293625',NULL);
INSERT INTO "outbox" VALUES(13,2,'pin','64e8595c4ae6a817375a583a','64e8595c4ae6a817375a583a','{"kind": "pin", "channel": "C3B5989F3C0", "ts": "1798708712.391481"}',1,'done',0,'2026-12-31 09:18:32.452799',NULL,NULL,NULL,'2026-12-31 09:18:32.434740',NULL);
INSERT INTO "outbox" VALUES(14,2,'topic of C3B5989F3C0','c402ae5294d4043b88c095cf','c402ae5294d4043b88c095cf','{"kind": "topic", "channel": "C3B5989F3C0", "topic": "cart: Down. The pinned card has the latest."}',1,'done',0,'2026-12-31 09:18:32.453263',NULL,NULL,NULL,'2026-12-31 09:18:32.435184',NULL);
INSERT INTO "outbox" VALUES(15,2,'approvers U0LOCALYOU into C3B5989F3C0','C3B5989F3C0','ca364a1d5379f9f9f3f80049','{"kind": "invitation", "channel": "C3B5989F3C0", "people": ["U0LOCALYOU"]}',1,'done',0,'2026-12-31 09:18:32.493235',NULL,NULL,NULL,'2026-12-31 09:18:32.436268',NULL);
INSERT INTO "outbox" VALUES(16,2,'action 1','40ea8c6c64c9da8e835c444e','40ea8c6c64c9da8e835c444e','{"kind": "message", "channel": "C3B5989F3C0", "thread_ts": null, "text": "Approval needed: Clear the cache of cart. SEV2 cart: Down.", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*Approval needed: Clear the cache of cart*", "verbatim": true}}, {"type": "section", "text": {"type": "mrkdwn", "text": "*Dry run*\n```Would change 1 thing```", "verbatim": true}}, {"type": "section", "text": {"type": "mrkdwn", "text": "*Why,* says the agent api: \u201cIt may help\u201d", "verbatim": true}}, {"type": "section", "text": {"type": "mrkdwn", "text": "*Blast radius:* cart, through the clear_cache webhook\n*Undo:* None is needed: it leaves nothing changed", "verbatim": true}}, {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Clear the cache", "emoji": false}, "action_id": "approve", "value": "1-a7cdeaf375c6b1e962d91be3b42cd1b6", "style": "primary"}, {"type": "button", "text": {"type": "plain_text", "text": "Reject", "emoji": false}, "action_id": "reject", "value": "1-a7cdeaf375c6b1e962d91be3b42cd1b6"}]}, {"type": "context", "elements": [{"type": "mrkdwn", "text": "<@U0LOCALYOU> can approve until <!date^4822708712^{date_short_pretty} {time}|Oct 29 09:18 UTC>.\nAsked for by the agent api at <!date^1798708712^{time}|09:18 UTC>.", "verbatim": true}]}], "perishable": false, "only_shares": false}',1,'done',0,'2026-12-31 09:18:32.506159',NULL,'1798708712.508689',NULL,'2026-12-31 09:18:32.437033',NULL);
CREATE TABLE pauses (
	"key" TEXT NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT pk_pauses PRIMARY KEY ("key")
);
CREATE TABLE promises (
	incident_id INTEGER NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT pk_promises PRIMARY KEY (incident_id), 
	CONSTRAINT fk_promises_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "promises" VALUES(1,'{"told": {"severity": "SEV2", "stage": "open False False", "has_findings": true, "cause": null, "is_likely": false, "action": null, "failing_share": null, "latency_multiple": null}, "due_at": null, "kept_at": null, "kept_by": null}');
INSERT INTO "promises" VALUES(2,'{"told": {"severity": "SEV2", "stage": "open False False", "has_findings": true, "cause": null, "is_likely": false, "action": null, "failing_share": null, "latency_multiple": null}, "due_at": "2026-12-31T09:48:00Z", "kept_at": null, "kept_by": null}');
CREATE TABLE questions (
	id INTEGER NOT NULL, 
	channel_id TEXT NOT NULL, 
	thread_ts TEXT NOT NULL, 
	ts TEXT NOT NULL, 
	author TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	text TEXT NOT NULL, 
	may_steer BOOLEAN NOT NULL, 
	by_a_guest BOOLEAN NOT NULL, 
	is_alone BOOLEAN NOT NULL, 
	look JSON, 
	graph BLOB, 
	answer JSON, 
	CONSTRAINT pk_questions PRIMARY KEY (id), 
	CONSTRAINT uq_questions_channel_id UNIQUE (channel_id, thread_ts, ts)
);
CREATE TABLE reports (
	"key" TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	person TEXT NOT NULL, 
	text TEXT NOT NULL, 
	topics TEXT NOT NULL, 
	seen_by_model BOOLEAN NOT NULL, 
	CONSTRAINT pk_reports PRIMARY KEY ("key")
);
CREATE TABLE reviews (
	incident_id INTEGER NOT NULL, 
	record JSON NOT NULL, 
	review_due_at DATETIME, 
	freeze_due_at DATETIME, 
	CONSTRAINT pk_reviews PRIMARY KEY (incident_id), 
	CONSTRAINT fk_reviews_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "reviews" VALUES(1,'{"noticed": "de07635616e724db8fd67796851f8151", "speaks": true, "labelled": "", "performance": null, "reviewed_at": null, "postmortem": null, "postmortem_wanted": 0, "sampled": null, "frozen_at": null, "freeze_failures": 0, "freeze_problem": "", "demoted": false}','2026-12-31 09:18:32.054800',NULL);
CREATE TABLE rollouts (
	id INTEGER NOT NULL, 
	service TEXT NOT NULL, 
	due_at DATETIME, 
	record JSON NOT NULL, 
	CONSTRAINT pk_rollouts PRIMARY KEY (id)
);
CREATE TABLE setups (
	id INTEGER NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT pk_setups PRIMARY KEY (id)
);
INSERT INTO "setups" VALUES(1,'{"at": "2026-12-31T09:18:30.576049Z", "models": "none", "prompts": "ada55be54d002ff90fdc7301bfbadf5e", "skills": []}');
CREATE TABLE showings (
	incident_id INTEGER NOT NULL, 
	due_at DATETIME NOT NULL, 
	CONSTRAINT pk_showings PRIMARY KEY (incident_id), 
	CONSTRAINT fk_showings_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "showings" VALUES(1,'2026-12-31 09:33:32.045044');
INSERT INTO "showings" VALUES(2,'2026-12-31 09:23:32.471548');
CREATE TABLE skill_uses (
	incident_id INTEGER NOT NULL, 
	skill TEXT NOT NULL, 
	named TEXT, 
	unaided TEXT, 
	CONSTRAINT pk_skill_uses PRIMARY KEY (incident_id, skill), 
	CONSTRAINT fk_skill_uses_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE slack_requests (
	digest TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	CONSTRAINT pk_slack_requests PRIMARY KEY (digest)
);
INSERT INTO "slack_requests" VALUES('941a6870c843a5440c68c5cbd8f6ad54','2026-12-31 09:18:32.035939');
CREATE TABLE tallies (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	CONSTRAINT pk_tallies PRIMARY KEY (id)
);
INSERT INTO "tallies" VALUES(1,'guard agent','2026-12-31 09:18:32.138511');
CREATE TABLE tickets (
	"key" TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT pk_tickets PRIMARY KEY ("key")
);
CREATE TABLE trajectories (
	incident_id INTEGER NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT pk_trajectories PRIMARY KEY (incident_id), 
	CONSTRAINT fk_trajectories_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
CREATE TABLE updates (
	incident_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT pk_updates PRIMARY KEY (incident_id, number), 
	CONSTRAINT fk_updates_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "updates" VALUES(1,1,'{"number": 1, "at": "2026-12-31T09:18:31.902715Z", "severity": "SEV2", "content": {"words": "", "impact": "Down (search).", "known": "No cause found yet.", "next": "This needs a person. The investigation goes on meanwhile."}, "author": null, "is_holding": true, "has_findings": true}');
INSERT INTO "updates" VALUES(2,1,'{"number": 1, "at": "2026-12-31T09:18:32.262088Z", "severity": "SEV2", "content": {"words": "", "impact": "Down (cart).", "known": "No cause found yet.", "next": "This needs a person. The investigation goes on meanwhile."}, "author": null, "is_holding": true, "has_findings": true}');
CREATE TABLE verdicts (
	id INTEGER NOT NULL, 
	heads_up_id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	record JSON NOT NULL, 
	CONSTRAINT pk_verdicts PRIMARY KEY (id), 
	CONSTRAINT fk_verdicts_heads_up_id FOREIGN KEY(heads_up_id) REFERENCES heads_ups (id) ON DELETE CASCADE
);
CREATE TABLE votes (
	heads_up_id INTEGER NOT NULL, 
	person TEXT NOT NULL, 
	helpful BOOLEAN NOT NULL, 
	CONSTRAINT pk_votes PRIMARY KEY (heads_up_id, person), 
	CONSTRAINT fk_votes_heads_up_id FOREIGN KEY(heads_up_id) REFERENCES heads_ups (id) ON DELETE CASCADE
);
CREATE TABLE waiting_alerts (
	id INTEGER NOT NULL, 
	identity TEXT NOT NULL, 
	severity TEXT NOT NULL, 
	record TEXT NOT NULL, plain_identity TEXT, 
	CONSTRAINT pk_waiting_alerts PRIMARY KEY (id)
);
CREATE TABLE waves (
	incident_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	as_of DATETIME NOT NULL, 
	has_hypothesis BOOLEAN NOT NULL, 
	diagnosis JSON NOT NULL, 
	engine JSON, 
	assessment JSON NOT NULL, 
	delta JSON NOT NULL, 
	graph TEXT, 
	raw JSON, 
	CONSTRAINT pk_waves PRIMARY KEY (incident_id, number), 
	CONSTRAINT fk_waves_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "waves" VALUES(1,1,'2026-12-31 09:18:30.947161',0,'{"as_of": "2026-12-31T09:18:30.947161Z", "suspects": [], "confidence": 0.0, "hypothesis": null, "other_view": null, "engine_confidence": null, "impact": null, "impact_on": null, "failing_share": null, "latency_multiple": null, "affected": [], "dependents": [], "findings": [], "gaps": [], "chart": null, "reasoning": null, "skills": [], "evidence": []}',NULL,'{"severity": "SEV2", "confidence": 0.0, "suspects": [], "hypothesis": "No cause found yet.", "evidence": [], "blast_radius": "No service shows symptoms in the data that was read.", "decision": "ESCALATE", "actions": [], "status_update": "SEV2 search: Down. No cause found yet.", "escalation": {"needed": true, "page": true, "reason": "A person is needed: no cause has been found yet.", "handoff": "No cause found yet.", "to_try": [], "not_to_do": []}}','{"added": [], "strengthened": [], "discounted": [], "suspect_changed": false}',NULL,'{"lines": {}, "charts": {}}');
INSERT INTO "waves" VALUES(2,1,'2026-12-31 09:18:32.156816',0,'{"as_of": "2026-12-31T09:18:32.156816Z", "suspects": [], "confidence": 0.0, "hypothesis": null, "other_view": null, "engine_confidence": null, "impact": null, "impact_on": null, "failing_share": null, "latency_multiple": null, "affected": [], "dependents": [], "findings": [], "gaps": [], "chart": null, "reasoning": null, "skills": [], "evidence": []}',NULL,'{"severity": "SEV2", "confidence": 0.0, "suspects": [], "hypothesis": "No cause found yet.", "evidence": [], "blast_radius": "No service shows symptoms in the data that was read.", "decision": "ESCALATE", "actions": [], "status_update": "SEV2 cart: Down. No cause found yet.", "escalation": {"needed": true, "page": true, "reason": "A person is needed: no cause has been found yet.", "handoff": "No cause found yet.", "to_try": [], "not_to_do": []}}','{"added": [], "strengthened": [], "discounted": [], "suspect_changed": false}',NULL,'{"lines": {}, "charts": {}}');
CREATE TABLE waves_staged (
	incident_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	runs INTEGER NOT NULL, 
	CONSTRAINT pk_waves_staged PRIMARY KEY (incident_id), 
	CONSTRAINT fk_waves_staged_incident_id FOREIGN KEY(incident_id) REFERENCES incidents (id) ON DELETE CASCADE
);
INSERT INTO "waves_staged" VALUES(1,1,1);
INSERT INTO "waves_staged" VALUES(2,1,1);
CREATE TABLE workers (
	number INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	seen_at DATETIME, 
	CONSTRAINT pk_workers PRIMARY KEY (number)
);
INSERT INTO "workers" VALUES(1,'local',NULL);
CREATE INDEX ix_changes_at ON changes (at);
CREATE INDEX ix_incidents_channel_id ON incidents (channel_id);
CREATE INDEX ix_incidents_muted ON incidents (muted_until) WHERE muted_until IS NOT NULL;
CREATE INDEX ix_incidents_needs_showing ON incidents (needs_showing);
CREATE INDEX ix_incidents_reasoning_due ON incidents (reasoning_due_at) WHERE reasoning_due_at IS NOT NULL;
CREATE INDEX ix_incidents_service ON incidents (service, resolved_at);
CREATE INDEX ix_incidents_status ON incidents (status);
CREATE INDEX ix_incidents_wave_due ON incidents (wave_due_at) WHERE wave_due_at IS NOT NULL;
CREATE INDEX ix_latest_words_received_at ON latest_words (received_at);
CREATE INDEX ix_map_facts_object ON map_facts (kind, object);
CREATE INDEX ix_map_facts_subject ON map_facts (kind, subject);
CREATE INDEX ix_model_calls_at ON model_calls (at);
CREATE INDEX ix_model_calls_incident_id ON model_calls (incident_id);
CREATE INDEX ix_slack_requests_at ON slack_requests (at);
CREATE INDEX ix_alerts_awaiting ON alerts (id) WHERE cleared_at IS NULL AND awaiting_since IS NOT NULL;
CREATE UNIQUE INDEX ix_alerts_firing_once ON alerts (identity) WHERE cleared_at IS NULL;
CREATE INDEX ix_alerts_identity ON alerts (identity);
CREATE INDEX ix_alerts_incident_id ON alerts (incident_id);
CREATE INDEX ix_chat_unanswered ON chat (is_for_us) WHERE answer IS NULL;
CREATE UNIQUE INDEX ix_outbox_of_no_incident ON outbox ("key") WHERE incident_id IS NULL;
CREATE INDEX ix_outbox_state ON outbox (state, lane, id);
CREATE INDEX ix_waves_with_raw ON waves (as_of) WHERE raw IS NOT NULL;
CREATE INDEX ix_showings_due_at ON showings (due_at);
CREATE INDEX ix_briefs_watch_due ON briefs (watch_due_at) WHERE watch_due_at IS NOT NULL;
CREATE INDEX ix_heads_ups_due ON heads_ups (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_verdicts_heads_up_id ON verdicts (heads_up_id);
CREATE INDEX ix_attempts_due ON attempts (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_attempts_incident_id ON attempts (incident_id);
CREATE UNIQUE INDEX ix_attempts_one_actor ON attempts (target) WHERE holds_target;
CREATE INDEX ix_attempts_started_at ON attempts (started_at);
CREATE INDEX ix_attempts_state ON attempts (state);
CREATE INDEX ix_map_details_folded ON map_details (folded);
CREATE INDEX ix_map_details_service ON map_details (service);
CREATE INDEX ix_memories_incident_id ON memories (incident_id);
CREATE INDEX ix_memories_key ON memories ("key");
CREATE INDEX ix_memory_versions_key ON memory_versions ("key");
CREATE INDEX ix_memory_versions_memory_id ON memory_versions (memory_id);
CREATE INDEX ix_memory_terms_version_id ON memory_terms (version_id);
CREATE INDEX ix_labels_at ON labels (at);
CREATE INDEX ix_labels_incident_id ON labels (incident_id);
CREATE INDEX ix_incidents_alert_name ON incidents (alert_name, service);
CREATE INDEX ix_reviews_review_due ON reviews (review_due_at) WHERE review_due_at IS NOT NULL;
CREATE INDEX ix_reviews_freeze_due ON reviews (freeze_due_at) WHERE freeze_due_at IS NOT NULL;
CREATE INDEX ix_reports_at ON reports (at);
CREATE INDEX ix_rollouts_service ON rollouts (service);
CREATE INDEX ix_rollouts_due ON rollouts (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_fixes_due ON fixes (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ix_incidents_opened_at ON incidents (opened_at);
CREATE INDEX ix_alerts_subject ON alerts (incident_id, subject);
CREATE INDEX ix_tallies_key ON tallies ("key", at);
CREATE INDEX ix_waiting_alerts_identity ON waiting_alerts (identity);
CREATE INDEX ix_waiting_alerts_severity ON waiting_alerts (severity, id);
CREATE INDEX ix_alerts_owed ON alerts (incident_id) WHERE call_due_at IS NOT NULL;
CREATE INDEX ix_notifications_incident_id ON notifications (incident_id);
CREATE INDEX ix_notifications_reference ON notifications (reference);
CREATE INDEX ix_incidents_merged_into ON incidents (merged_into);
CREATE INDEX ix_questions_unanswered ON questions (id) WHERE answer IS NULL;
CREATE INDEX ix_incident_events_incident_id ON incident_events (incident_id);
CREATE INDEX ix_alerts_firing ON alerts (incident_id, subject, severity, started_at, cleared_at) WHERE cleared_at IS NULL;
CREATE INDEX ix_waiting_alerts_plain_identity ON waiting_alerts (plain_identity);
CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit  BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit  BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_head_no_delete BEFORE DELETE ON audit_head  BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_head_only_forward BEFORE UPDATE ON audit_head WHEN (NEW.number <= OLD.number) BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_no_replace BEFORE INSERT ON audit WHEN NEW.number IN (SELECT number FROM audit) BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_head_no_replace BEFORE INSERT ON audit_head WHEN NEW.number <= (SELECT max(number) FROM audit_head) BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('incidents',2);
INSERT INTO "sqlite_sequence" VALUES('attempts',1);
COMMIT;
