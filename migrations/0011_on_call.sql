-- +goose Up

-- The endpoint of a destination that the settings file declares is a secret, and stays in that file.
ALTER TABLE destinations
    ADD kind     text,
    ADD endpoint jsonb,
    ADD declared boolean NOT NULL DEFAULT false;
UPDATE destinations SET kind = CASE WHEN slack THEN 'slack' ELSE 'webhook' END;
UPDATE destinations SET endpoint = jsonb_build_object('kind', kind, 'url', url);
ALTER TABLE destinations ALTER kind SET NOT NULL, DROP slack, DROP url;

ALTER TABLE alert_rules
    ALTER destination_id DROP NOT NULL,
    ADD to_owners boolean NOT NULL DEFAULT false,
    ADD declared  boolean NOT NULL DEFAULT false,
    ADD revision  integer NOT NULL DEFAULT 0;

-- An alert outlasts its rule until the next read, which closes its incident.
ALTER TABLE alerts
    DROP CONSTRAINT alerts_rule_id_fkey,
    ADD cluster text,
    ADD kind    text,
    ADD sent_to bigint REFERENCES destinations ON DELETE SET NULL,
    ADD sent    jsonb NOT NULL DEFAULT '{}';
UPDATE alerts SET cluster = r.cluster, kind = r.condition ->> 'kind', sent_to = CASE WHEN told THEN r.destination_id END,
    sent = jsonb_build_object('rule', r.name, 'item', jsonb_build_object('group', group_name))
FROM alert_rules r WHERE r.id = rule_id;
ALTER TABLE alerts ALTER cluster SET NOT NULL, ALTER kind SET NOT NULL, DROP told;

CREATE TABLE owners (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster        text NOT NULL,
    groups         text[] NOT NULL,
    team           text NOT NULL,
    runbook        text NOT NULL,
    destination_id bigint REFERENCES destinations,
    ignore         boolean NOT NULL,
    declared       boolean NOT NULL
);
