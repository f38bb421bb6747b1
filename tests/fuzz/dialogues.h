/* Good commands of every family, a line each. A dialogue starts on an empty node. */
#pragma once

/* In any protocol. */
static const char *const dialogues[] = {
    "SET a 1 EX 10\nSET a 2 XX GET KEEPTTL\nGETEX a PX 50\nMGET a b\nGETDEL a\nSETEX b 5 x\n"
    "MSET c 1 d 2\nMSETNX e 1\nGETSET c 3\nDELIFEQ c 3\nSETNX f 1\nPSETEX g 9 y\nGET g\n",
    "INCR n\nINCRBY n 9223372036854775800\nDECRBY n 7\nINCRBYFLOAT f 1.5e3\nAPPEND s abc\n"
    "SETRANGE s 300 xyz\nGETRANGE s -5 -1\nSTRLEN s\n",
    "HSET h a 1 b 2.5\nHINCRBY h a 4\nHINCRBYFLOAT h b 1\nHSETNX h c x\nHMGET h a z\nHGETALL h\n"
    "HRANDFIELD h -3 WITHVALUES\nHSCAN h 0 MATCH [a-c]* COUNT 2\nHSTRLEN h a\nHDEL h a b\n",
    "SET a 1\nCOPY a b DB 2 REPLACE\nRENAME a c\nRENAMENX c a\nMOVE a 3\nSET k v\nTYPE k\n"
    "RANDOMKEY\nMEMORY USAGE k\nOBJECT FREQ k\nSCAN 0 MATCH k* COUNT 5 TYPE string\nKEYS ?\n"
    "ZC.SCAN 0 k 10\nTOUCH k\nUNLINK k\nDBSIZE\nFLUSHDB\nFLUSHALL ASYNC\n",
    "SET a 1\nEXPIRE a 10 NX\nPEXPIREAT a 1700000000100 LT\nTTL a\nPEXPIRETIME a\nPERSIST a\n"
    "ZC.RESTORE b v 1700000009000 1\nZC.RESTORE h '' 0 2 FIELDS f v\nZC.DUMP 0 GENERATION 0\n",
    "ZC.CACHE SET default MAX-ENTRIES 2 POLICY generational PROMOTE-AFTER 1 GEN0-AGE 1s\n"
    "MSET a 1 b 2\nGET a\nSET c 3\nZC.HOTKEYS 3 RESET\nZC.CACHE CREATE x MAX-MEMORY 1m SAVE none\n"
    "ZC.CACHE LIST\nZC.CACHE CLEAR x\nZC.CACHE DROP x\n",
    "ZC.CACHE SET default DEFAULT-TTL 60s PARAM p=10 TTL-RULE 'value.n / params.p * default'\n"
    "SET a '{\"n\":5,\"m\":[null,\"\\u00e9\"]}'\nHSET h n 7\nTTL a\n",
    "EVAL \"redis.call('set',KEYS[1],ARGV[1]) return {redis.pcall('get',KEYS[1]),1.5}\" 1 a b\n"
    "EVAL_RO \"return cjson.encode(cjson.decode(ARGV[1]))\" 0 '[1,{\"a\":2}]'\n"
    "EVAL \"return (('ab12'):rep(3):gsub('(%a+)(%d-)','%2%1'))\" 0\nSCRIPT LOAD 'return 1'\n"
    "SCRIPT EXISTS 00\nSCRIPT FLUSH\n",
    "ZC.PROCESSOR PUT p 'return function(e, n) e:set_json({n = n}) return e:json() end'\n"
    "ZC.PROCESS p KEY a 1\nZC.PROCESS p KEYS 2 a b 2\nZC.PROCESS p WHERE 'n IS NOT NULL' 3\n"
    "ZC.PROCESSOR LIST\nZC.PROCESSOR DROP p\n",
    "ZC.FETCH a LEASE 100 REFRESH 10\nZC.FETCH a NOWAIT\nZC.FILL a 1 v PX 50\n"
    "ZC.ABANDON a 1 MISSING 5\nZC.OVERTAKE a\nZC.LOOKUP a\nZC.TOUCHED a 2\nZC.EVENTS NOW\n",
    "SET a '{\"n\":1}'\nZC.QUERY 'CREATE INDEX ON \"default\" (n)'\nHSET h n 2\n"
    "ZC.QUERY 'SELECT sum(n) FROM \"default\" WHERE n > ?' 0\nZC.QUERYSTATS THRESHOLD 1ms\n",
    "PING\nECHO a\nINFO all\nTIME\nROLE\nZC.STATUS\nCONFIG GET max*\nSLOWLOG GET 2\nWAIT 0 0\n"
    "COMMAND INFO get\nCOMMAND GETKEYS mset a 1\nCLIENT SETNAME me\nCLIENT LIST\n",
};

static const char *const resp_dialogues[] = {
    "WATCH a\nMULTI\nSET a 1\nSELECT 1\nINCR a\nPING\nEXEC\nMULTI\nGET a\nDISCARD\nUNWATCH\n",
    "HELLO 3 SETNAME me\nCLIENT TRACKING ON OPTIN\nCLIENT CACHING YES\nGET a\nSET a 1\n"
    "CLIENT TRACKING OFF\nCLIENT TRACKING ON BCAST PREFIX a NOLOOP\nCLIENT TRACKINGINFO\nRESET\n",
    "HELLO 3\nSUBSCRIBE a\nPSUBSCRIBE a* [b-d]?\nPUBLISH a hi\nPUBSUB NUMSUB a\n"
    "CONFIG SET slowlog-max-len 4\nSET a 1 PX 5\nUNSUBSCRIBE\nPUNSUBSCRIBE a*\n",
    "CLIENT REPLY SKIP\nPING\nCLIENT KILL ID 9\nCONFIG RESETSTAT\nCOMMAND DOCS set\nQUIT\n",
};
