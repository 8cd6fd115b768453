--[[
For Slurm's burst_buffer/lua plugin: holds a job's stage-out and teardown until h5concat is done.

Slurm starts both at the same time as the job's epilog, where the merge may still be running.

A site that has a script of its own calls wait_for_merge at the start of its slurm_bb_data_out and
slurm_bb_job_teardown:

    local h5concat = assert(loadfile("/usr/share/h5concat/burst_buffer.lua"))("library")
    h5concat.wait_for_merge(job_id)

Copied beside slurm.conf, this file is also a whole script. A job with the line "#BB_LUA h5concat"
then stays in STAGE_OUT until its merge is done.
]]

local h5concat = {
    squeue = "squeue", -- with their paths, if those are not in the controller's PATH
    scontrol = nil, -- beside squeue, unless it is set
    poll_seconds = 1,
    max_seconds = 3600, -- at least as in h5concat.conf
}

local function output_of(command)
    local pipe = io.popen("export SLURM_TIME_FORMAT=%s; " .. command .. " 2>&1")
    if not pipe then
        return "no answer"
    end
    local answer = pipe:read("*a")
    pipe:close()
    return answer
end

-- When and where each job ended. Slurm forgets both when it requeues one.
local endings = {}

-- The job's state, "" if Slurm has forgotten the job, or nil if squeue gave no answer.
local function state_of(job_id)
    local answer =
        output_of(string.format("%s -h -t all -j %d -o '%%A %%T %%e %%N'", h5concat.squeue, job_id))
    if answer == "" or answer:find("Invalid job id", 1, true) then
        return ""
    end
    -- The first job of an array answers for all of its tasks.
    local state, rest = ("\n" .. answer):match(string.format("\n%d (%%S+)([^\n]*)", job_id))
    local time, nodes = (rest or ""):match("^ (%d+) ([%w%[%],._-]+)$")
    -- The list shrinks as the nodes report, so the first of an ending is the fullest.
    if nodes and (endings[job_id] or {}).time ~= tonumber(time) then
        endings[job_id] = { time = tonumber(time), nodes = nodes }
    end
    return state
end

-- A slurmd that has restarted reports the epilog as complete, while the old one may still run.
local function may_outlast_its_slurmd(ending)
    if not ending or os.time() > ending.time + h5concat.max_seconds then
        return false
    end
    local scontrol = h5concat.scontrol or h5concat.squeue:gsub("squeue", "scontrol")
    local answer = output_of(string.format("%s -o show node '%s'", scontrol, ending.nodes))
    for started in answer:gmatch("SlurmdStartTime=(%d+)") do
        if tonumber(started) >= ending.time then
            return true
        end
    end
    return not answer:find("SlurmdStartTime=", 1, true)
end

-- A job is COMPLETING until the epilog has ended on each of its nodes that is still up. Unlike a
-- marker file, that cannot be forged, and does not wait for a node that has failed. After a restart
-- of slurmd, all that is known is that no epilog lasts beyond max_seconds.
function h5concat.merge_is_over(job_id)
    job_id = tonumber(job_id)
    local state = state_of(job_id)
    return state ~= nil and state ~= "COMPLETING" and not may_outlast_its_slurmd(endings[job_id])
end

-- Slurm's StageOutTimeout and OtherTimeout bound the wait, and after either it keeps the buffer.
function h5concat.wait_for_merge(job_id)
    while not h5concat.merge_is_over(job_id) do
        os.execute(string.format("sleep %g", h5concat.poll_seconds))
    end
    return slurm.SUCCESS, ""
end

if ... == "library" then
    return h5concat
end

-- With no text, which Slurm would try to parse as pools or a size.
local function nothing_to_do()
    return slurm.SUCCESS
end

slurm_bb_job_process = nothing_to_do
slurm_bb_pools = nothing_to_do
slurm_bb_setup = nothing_to_do
slurm_bb_data_in = nothing_to_do
slurm_bb_test_data_in = nothing_to_do
slurm_bb_real_size = nothing_to_do
slurm_bb_paths = nothing_to_do
slurm_bb_pre_run = nothing_to_do
slurm_bb_post_run = nothing_to_do
slurm_bb_test_data_out = nothing_to_do
slurm_bb_get_status = nothing_to_do
slurm_bb_data_out = h5concat.wait_for_merge
slurm_bb_job_teardown = h5concat.wait_for_merge
