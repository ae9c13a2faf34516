// The tokens of StarRocks' SQL, as its audit log shows it.
//
// At run time lineage_core/syntax/tokens.py makes the same tokens several times faster; a test holds the two equal.
// A word is a keyword here only if the parser needs it: type and function names are plain identifiers.
lexer grammar SqlLexer;

options { caseInsensitive = true; }

// Numbered first, because the generated parser searches its token sets in order.
tokens { IDENTIFIER, QUOTED_IDENTIFIER, NUMBER, STRING }

LEFT_PAREN: '(';
RIGHT_PAREN: ')';
COMMA: ',';
DOT: '.';
LEFT_BRACKET: '[';
RIGHT_BRACKET: ']';
LEFT_BRACE: '{';
RIGHT_BRACE: '}';
COLON: ':';
AT: '@';
EQUAL: '=';
NULL_SAFE_EQUAL: '<=>';
NOT_EQUAL: '<>';
BANG_EQUAL: '!=';
LESS: '<';
LESS_EQUAL: '<=';
GREATER: '>';
GREATER_EQUAL: '>=';
PLUS: '+';
DASH: '-';
STAR: '*';
SLASH: '/';
PERCENT: '%';
CARET: '^';
TILDE: '~';
BANG: '!';
AMPERSAND: '&';
DOUBLE_AMPERSAND: '&&';
BAR: '|';
DOUBLE_BAR: '||';
ARROW: '->';
FAT_ARROW: '=>';
ELLIPSIS: '...';  // StarRocks takes it as a name

// What the audit log leaves of a literal and of a credential.
PARAMETER: '?';
REDACTED: '***';

// Reserved words.
ADD: 'ADD';
ALL: 'ALL';
ALTER: 'ALTER';
AND: 'AND';
ARRAY: 'ARRAY';
AS: 'AS';
ASC: 'ASC';
ASSERT_ROWS: 'ASSERT_ROWS';
BETWEEN: 'BETWEEN';
BITSHIFTLEFT: 'BITSHIFTLEFT';
BITSHIFTRIGHT: 'BITSHIFTRIGHT';
BITSHIFTRIGHTLOGICAL: 'BITSHIFTRIGHTLOGICAL';
BY: 'BY';
CASE: 'CASE';
COLLATE: 'COLLATE';
COLUMN: 'COLUMN';
CONVERT: 'CONVERT';
CREATE: 'CREATE';
CROSS: 'CROSS';
DELETE: 'DELETE';
DESC: 'DESC';
DISTINCT: 'DISTINCT';
DIV: 'DIV';
DROP: 'DROP';
ELSE: 'ELSE';
EXISTS: 'EXISTS';
FALSE: 'FALSE';
FILES: 'FILES';
FOR: 'FOR';
FROM: 'FROM';
FULL: 'FULL';
GROUP: 'GROUP';
HAVING: 'HAVING';
IF: 'IF';
IGNORE: 'IGNORE';
IN: 'IN';
INDEX: 'INDEX';
INFILE: 'INFILE';
INNER: 'INNER';
INSERT: 'INSERT';
INTERSECT: 'INTERSECT';
INTO: 'INTO';
IS: 'IS';
JOIN: 'JOIN';
KEY: 'KEY';
LATERAL: 'LATERAL';
LEFT: 'LEFT';
LIKE: 'LIKE';
LIMIT: 'LIMIT';
LOAD: 'LOAD';
MOD: 'MOD';
NOT: 'NOT';
NULL: 'NULL';
ON: 'ON';
OR: 'OR';
ORDER: 'ORDER';
OUTER: 'OUTER';
OUTFILE: 'OUTFILE';
OVER: 'OVER';
PARTITION: 'PARTITION';
RANGE: 'RANGE';
REGEXP: 'REGEXP';
RENAME: 'RENAME';
RIGHT: 'RIGHT';
RLIKE: 'RLIKE';
ROWS: 'ROWS';
SELECT: 'SELECT';
SET: 'SET';
TABLE: 'TABLE';
TERMINATED: 'TERMINATED';
THEN: 'THEN';
TO: 'TO';
TRUE: 'TRUE';
UNION: 'UNION';
UPDATE: 'UPDATE';
USE: 'USE';
USING: 'USING';
VALUES: 'VALUES';
WHEN: 'WHEN';
WHERE: 'WHERE';
WITH: 'WITH';

// Keywords that are also names. Each is listed in the parser's `name` rule.
AFTER: 'AFTER';
ANTI: 'ANTI';
ASOF: 'ASOF';
AWARE: 'AWARE';
BEFORE: 'BEFORE';
BINARY: 'BINARY';
BLACKHOLE: 'BLACKHOLE';
CACHE: 'CACHE';
CATALOG: 'CATALOG';
COLUMNS: 'COLUMNS';
COMMENT: 'COMMENT';
CURRENT: 'CURRENT';
DATA: 'DATA';
DATABASE: 'DATABASE';
DATE: 'DATE';
DATETIME: 'DATETIME';
DAY: 'DAY';
DIALECT: 'DIALECT';
DICTIONARY: 'DICTIONARY';
END: 'END';
EXCEPT: 'EXCEPT';
EXCLUDE: 'EXCLUDE';
EXPORT: 'EXPORT';
EXTERNAL: 'EXTERNAL';
FIELD: 'FIELD';
FILTER: 'FILTER';
FIRST: 'FIRST';
FN: 'FN';
FOLLOWING: 'FOLLOWING';
FORMAT: 'FORMAT';
GROUPING: 'GROUPING';
HOUR: 'HOUR';
INTERVAL: 'INTERVAL';
LABEL: 'LABEL';
LAST: 'LAST';
MAP: 'MAP';
MATCH: 'MATCH';
MATCH_ALL: 'MATCH_ALL';
MATCH_ANY: 'MATCH_ANY';
MATERIALIZED: 'MATERIALIZED';
MICROSECOND: 'MICROSECOND';
MILLISECOND: 'MILLISECOND';
MINUS: 'MINUS';
MINUTE: 'MINUTE';
MODIFY: 'MODIFY';
MONTH: 'MONTH';
NAME: 'NAME';
NEGATIVE: 'NEGATIVE';
NULLS: 'NULLS';
OF: 'OF';
OFFSET: 'OFFSET';
OVERWRITE: 'OVERWRITE';
PARTITIONED: 'PARTITIONED';
PARTITIONS: 'PARTITIONS';
PATH: 'PATH';
PIPE: 'PIPE';
PIVOT: 'PIVOT';
PRECEDING: 'PRECEDING';
PROPERTIES: 'PROPERTIES';
QUALIFY: 'QUALIFY';
QUARTER: 'QUARTER';
RECOVER: 'RECOVER';
RECURSIVE: 'RECURSIVE';
REFRESH: 'REFRESH';
REPLACE: 'REPLACE';
REPLICA: 'REPLICA';
ROLLUP: 'ROLLUP';
ROUTINE: 'ROUTINE';
ROW: 'ROW';
SAMPLE: 'SAMPLE';
SCHEDULE: 'SCHEDULE';
SCHEMA: 'SCHEMA';
SECOND: 'SECOND';
SEMI: 'SEMI';
SEPARATOR: 'SEPARATOR';
SETS: 'SETS';
STOP: 'STOP';
STORED: 'STORED';
SUBMIT: 'SUBMIT';
SWAP: 'SWAP';
SYSTEM_TIME: 'SYSTEM_TIME';
TABLET: 'TABLET';
TABLETS: 'TABLETS';
TASK: 'TASK';
TEMPORARY: 'TEMPORARY';
TIMESTAMP: 'TIMESTAMP';
TRUNCATE: 'TRUNCATE';
UNBOUNDED: 'UNBOUNDED';
VERSION: 'VERSION';
VIEW: 'VIEW';
WEEK: 'WEEK';
YEAR: 'YEAR';

// The longest match wins, and then the first rule: `1e5` is a number, `1e5x` and `1a` are names.
NUMBER: (DIGIT+ ('.' DIGIT*)? | '.' DIGIT+) ('E' [+-]? DIGIT+)?;
IDENTIFIER: (LETTER | DIGIT) WORD_PART*;
// The end of `t.7d_sum`, which would otherwise begin with the number `.7`.
DOT_IDENTIFIER: '.' DIGIT WORD_PART*;
QUOTED_IDENTIFIER: ('`' ~'`'* '`')+;
STRING: QUOTED_TEXT;
BINARY_STRING: 'X' QUOTED_TEXT;

// Hints are comments too. The one that matters, dynamic_overwrite, is read from the text.
LINE_COMMENT: '--' ~[\r\n]* -> skip;
BLOCK_COMMENT: '/*' .*? '*/' -> skip;
SPACE: [ \t\r\n\u3000]+ -> skip;

UNRECOGNIZED: .;

fragment QUOTED_TEXT: ('\'' (~['\\] | '\\' .)* '\'')+ | ('"' (~["\\] | '\\' .)* '"')+;
fragment DIGIT: [0-9];
fragment LETTER options { caseInsensitive = false; }: [A-Za-z_$\u0080-\u2FFF\u3001-\u{10FFFF}];
// An ideographic space joins the word before it.
fragment WORD_PART: LETTER | DIGIT | '\u3000';
