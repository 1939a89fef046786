-- A table in Judge0's layout, and two functions that fill it as Judge0 would.
CREATE TABLE submissions (
    id serial PRIMARY KEY, source_code text, language_id integer, stdin text, expected_output text,
    stdout text, status_id integer, created_at timestamp, finished_at timestamp, time numeric,
    memory integer, stderr text, token varchar, number_of_runs integer, cpu_time_limit numeric,
    cpu_extra_time numeric, wall_time_limit numeric, memory_limit integer, stack_limit integer,
    max_processes_and_or_threads integer, enable_per_process_and_thread_time_limit boolean,
    enable_per_process_and_thread_memory_limit boolean, max_file_size integer, compile_output text,
    exit_code integer, exit_signal integer, message text, wall_time numeric,
    compiler_options varchar, command_line_arguments varchar, redirect_stderr_to_stdout boolean,
    callback_url varchar, additional_files bytea, enable_network boolean
);

-- Base64 in lines. These are 76 characters long; Judge0's are 60.
CREATE FUNCTION wrapped(bytes bytea) RETURNS text LANGUAGE sql
AS $$ SELECT encode(bytes, 'base64') || E'\n' $$;

-- About a kilobyte that is different for each row, and is not text.
CREATE FUNCTION output(n integer) RETURNS bytea LANGUAGE sql
AS $$ SELECT decode('00ff' || repeat(md5(n::text), 64), 'hex') $$;
