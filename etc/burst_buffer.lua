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
    squeue = "squeue", -- with its path, if that is not in the controller's PATH
    poll_seconds = 1,
}

-- The job's state, "" if Slurm has forgotten the job, or nil if squeue gave no answer.
local function state_of(job_id)
    local command = string.format("%s -h -t all -j %d -o '%%A %%T' 2>&1", h5concat.squeue, job_id)
    local pipe = io.popen(command)
    if not pipe then
        return nil
    end
    local answer = pipe:read("*a")
    pipe:close()
    if answer == "" or answer:find("Invalid job id", 1, true) then
        return ""
    end
    -- The first job of an array answers for all of its tasks.
    return ("\n" .. answer):match(string.format("\n%d (%%S+)", job_id))
end

-- A job is COMPLETING until the epilog has ended on each of its nodes that is still up. Unlike a
-- marker file, that cannot be forged, and does not wait for a node that has failed.
function h5concat.merge_is_over(job_id)
    local state = state_of(tonumber(job_id))
    return state ~= nil and state ~= "COMPLETING"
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
