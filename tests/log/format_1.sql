-- A log as the first release wrote it. Never edit this file.
PRAGMA application_id = 1634628723;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (
    trial INTEGER NOT NULL,
    id TEXT NOT NULL,
    rounds INTEGER NOT NULL,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (trial, id, rounds, kind)
) WITHOUT ROWID;
INSERT INTO "events" VALUES(1,'id1',30,'rebooted','');
CREATE TABLE exclusions (
    trial INTEGER NOT NULL,
    id TEXT NOT NULL,
    written TEXT NOT NULL,
    excluded INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (trial, id, written)
) WITHOUT ROWID;
INSERT INTO "exclusions" VALUES(1,'id1','2027-01-01T08:13:21.412865+00:00',1,'wheel fell off');
CREATE TABLE notes (
    trial INTEGER NOT NULL,
    written TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (trial, written, text)
) WITHOUT ROWID;
INSERT INTO "notes" VALUES(1,'2027-01-01T08:13:21.408406+00:00','carpet');
CREATE TABLE property_counts (
    trial INTEGER NOT NULL,
    id TEXT NOT NULL,
    rounds INTEGER NOT NULL,
    property TEXT NOT NULL,
    encounters INTEGER NOT NULL,
    shared_encounters NUMERIC,
    carried INTEGER,
    PRIMARY KEY (trial, id, rounds, property)
) WITHOUT ROWID;
INSERT INTO "property_counts" VALUES(1,'id0',100,'hungry',20,16.25,1);
CREATE TABLE robots (
    trial INTEGER NOT NULL REFERENCES trials,
    id TEXT NOT NULL,
    robot INTEGER NOT NULL,
    name TEXT,
    marked INTEGER,
    board TEXT,
    firmware TEXT,
    outcome TEXT,
    route TEXT,
    rounds INTEGER,
    encounters INTEGER,
    marked_encounters INTEGER,
    shared_rounds NUMERIC,
    shared_encounters NUMERIC,
    shared_marked_encounters NUMERIC,
    decision INTEGER,
    decision_round INTEGER,
    readings INTEGER,
    reading_sum INTEGER,
    reading_squares INTEGER,
    packets_heard INTEGER,
    packets_lost INTEGER,
    packets_rejected INTEGER,
    overflows INTEGER,
    lines_lost INTEGER,
    PRIMARY KEY (trial, id)
) WITHOUT ROWID;
INSERT INTO "robots" VALUES(1,'id0',0,'r00',1,'cutebot','f1f1','done','tethered',100,40,10,80,32.5,8.125,1,70,4,28,200,111,9,2,0,1);
INSERT INTO "robots" VALUES(1,'id1',1,'r01',0,'cutebot','f1f1','rebooted','docked',30,12,5,24,10,4,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "robots" VALUES(1,'id2',2,'r02',0,'cutebot','f1f1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "robots" VALUES(2,'0',0,NULL,1,NULL,NULL,'done',NULL,8,2,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "robots" VALUES(2,'1',1,NULL,0,NULL,NULL,'done',NULL,8,6,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "robots" VALUES(2,'2',2,NULL,0,NULL,NULL,'done',NULL,8,6,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE samples (
    trial INTEGER NOT NULL,
    id TEXT NOT NULL,
    rounds INTEGER NOT NULL,
    encounters INTEGER NOT NULL,
    marked_encounters INTEGER,
    shared_rounds NUMERIC,
    shared_encounters NUMERIC,
    shared_marked_encounters NUMERIC,
    decision INTEGER,
    PRIMARY KEY (trial, id, rounds)
) WITHOUT ROWID;
INSERT INTO "samples" VALUES(1,'id0',50,18,4,40,17.5,4.25,0);
INSERT INTO "samples" VALUES(2,'0',4,0,0,NULL,NULL,NULL,NULL);
INSERT INTO "samples" VALUES(2,'0',8,2,0,NULL,NULL,NULL,NULL);
INSERT INTO "samples" VALUES(2,'1',4,2,0,NULL,NULL,NULL,NULL);
INSERT INTO "samples" VALUES(2,'1',8,6,1,NULL,NULL,NULL,NULL);
INSERT INTO "samples" VALUES(2,'2',4,2,0,NULL,NULL,NULL,NULL);
INSERT INTO "samples" VALUES(2,'2',8,6,1,NULL,NULL,NULL,NULL);
CREATE TABLE trials (
    trial INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    started TEXT NOT NULL,
    revised TEXT NOT NULL,
    seed INTEGER NOT NULL,
    rounds INTEGER NOT NULL,
    round_ms INTEGER,
    settings TEXT NOT NULL,
    properties TEXT NOT NULL,
    scale TEXT NOT NULL,
    unit TEXT NOT NULL,
    arena TEXT,
    area REAL,
    true_robots INTEGER,
    true_marked INTEGER,
    mean_density REAL,
    firmware TEXT,
    version TEXT NOT NULL,
    command TEXT
);
INSERT INTO "trials" VALUES(1,'0badcafe','real','2027-01-01T08:13:21.336262+00:00','{"area":"2027-01-01T08:13:21.388664+00:00"}',7,100,1000,'{"quorum":1.0,"robots":3,"share":true}','["marked","hungry"]','{"area_error":0.0,"background":0.0,"confidence":0.95,"crowding":[],"factors":[[1,2.0]],"independent":false,"saturating":false,"sensing_area":0.25,"share_floor":0.0,"share_gain":0.0}','square metre',NULL,1.6,3,1,NULL,NULL,'0.1.0','antswarm trial run --rounds 100 --share --seed 7');
INSERT INTO "trials" VALUES(2,'sim-0-bb528b939fb91880','simulated','2027-01-01T08:13:24.615922+00:00','{}',0,8,NULL,'{"algorithm":"encounter","confidence":0.95,"degree":8,"dims":2,"engine":"compiled","marked":0.25,"quorum":null,"quorum_fraction":null,"robots":3,"rounds":8,"share":false,"side":3,"topology":"torus","walk":"simple"}','["marked"]','{"area_error":0.0,"background":0.0,"confidence":0.95,"crowding":[],"factors":[[1,0.8888888888888888],[2,1.027777777777778],[3,1.0937500000000002],[4,1.1302625868055558],[6,1.1680819193522138],[8,1.187161247349448]],"independent":false,"saturating":false,"sensing_area":1.0,"share_floor":0.0,"share_gain":0.0}','cell',NULL,9.0,3,1,NULL,'52281abfc1dd49f9','0.1.0','antswarm sim --robots 3 --marked 0.25 --side 3 --rounds 8 --seed 0');
CREATE VIEW excluded AS
SELECT trial, id, reason
FROM (SELECT trial, id, excluded, reason, max(written) FROM exclusions GROUP BY trial, id)
WHERE excluded;
COMMIT;
